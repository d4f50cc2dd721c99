//! The web server. It has a thread of its own, only reads, and never calls the host.

use std::io;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;
use std::thread::JoinHandle;

use axum::Router;
use axum::extract::{ConnectInfo, Query, RawQuery, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use serde::Deserialize;
use shoal_runtime::events;
use tokio::sync::oneshot;

use crate::access::{Access, Visitor};
use crate::snapshot::{self, Extent};
use crate::{Watch, metrics, page};

/// How many ports are tried, counting up, before the system is left to choose.
const NEARBY_PORTS: u16 = 20;
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src 'self'; img-src data:";

/// A running server, which ends when this is dropped.
pub struct Dashboard {
    address: SocketAddr,
    access: Arc<Access>,
    serving: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
    owner: u32,
    _watch: Watch,
}

#[derive(Deserialize)]
struct Parameters {
    token: Option<String>,
    #[serde(default)]
    extent: Extent,
}

impl Dashboard {
    /// Shows what happens from now on, at this port or the next free one. Browsers may call the machine by its
    /// addresses, by `host` and by `other_names`.
    pub fn start(host: &str, port: u16, mut other_names: Vec<String>) -> io::Result<Self> {
        let listener = bind(host, port)?;
        listener.set_nonblocking(true)?;
        other_names.push(host.into());
        let address = listener.local_addr()?;
        let access = Arc::new(Access::new(other_names, address.ip().is_loopback())?);
        let since = events::mark();
        let state = move |Query(Parameters { extent, .. })| async move {
            ([(header::CONTENT_TYPE, "application/json")], snapshot::take(since, extent).to_string())
        };
        let to_status = |RawQuery(query): RawQuery| async move {
            Redirect::temporary(&query.map_or("status".into(), |query| format!("status?{query}")))
        };
        let routes = Router::new()
            .route("/", get(to_status))
            .route("/status", get(async || Html(page(None))))
            .route("/api/state", get(state))
            .route("/metrics", get(async || events::read(metrics::render)))
            .route("/health", get(async || "ok"))
            .layer(middleware::from_fn_with_state(access.clone(), guard));

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        let server = axum::serve(listener, routes.into_make_service_with_connect_info::<Visitor>());
        runtime.spawn(server.into_future());
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::Builder::new().name("shoal-dashboard".into());
        let thread = thread.spawn(move || drop(runtime.block_on(stopped)))?;
        Ok(Self {
            address,
            access,
            serving: Some((stop, thread)),
            owner: std::process::id(),
            _watch: Watch::start()?,
        })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// What lets in another user or machine, as `?token=` or a bearer token.
    pub fn token(&self) -> &str {
        &self.access.token
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        match self.serving.take() {
            Some((stop, thread)) if self.owner == std::process::id() => {
                drop(stop);
                let _ = thread.join();
            }
            // A forked child has no such thread.
            inherited => std::mem::forget(inherited),
        }
    }
}

fn bind(host: &str, port: u16) -> io::Result<TcpListener> {
    // Of a name's addresses, the link can spell an IPv4 one most plainly.
    let address =
        (host, port).to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6).ok_or(io::ErrorKind::NotFound)?;
    let mut attempts = (port..port.saturating_add(NEARBY_PORTS))
        .chain([0])
        .map(|port| TcpListener::bind((address.ip(), port)));
    let is_taken = |attempt: &io::Result<_>| {
        attempt.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::AddrInUse)
    };
    attempts.find(|attempt| !is_taken(attempt)).unwrap_or_else(|| Err(io::ErrorKind::AddrInUse.into()))
}

async fn guard(
    State(access): State<Arc<Access>>,
    ConnectInfo(visitor): ConnectInfo<Visitor>,
    Query(Parameters { token, .. }): Query<Parameters>,
    request: Request,
    next: Next,
) -> Response {
    let [host, authorization] = [header::HOST, header::AUTHORIZATION]
        .map(|name| request.headers().get(name).and_then(|value| value.to_str().ok()));
    if !host.is_some_and(|host| access.knows_host(host)) {
        return (StatusCode::FORBIDDEN, "the Host header does not name this machine").into_response();
    }
    let token = token.as_deref().or_else(|| authorization?.strip_prefix("Bearer "));
    if request.uri().path() != "/health" && !access.admits(visitor, token) {
        return (StatusCode::FORBIDDEN, "this dashboard is another user's; add its ?token= to the link")
            .into_response();
    }
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (headers, next.run(request).await).into_response()
}
