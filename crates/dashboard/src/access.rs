//! Who may look. Tracebacks hold data, so that is only the same user, or whoever has the token.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::unix::fs::MetadataExt;

use axum::extract::connect_info::Connected;
use axum::http::uri::Authority;
use axum::serve::IncomingStream;
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;

pub struct Access {
    pub token: String,
    /// The names of this machine that a browser may have asked for.
    pub names: Vec<String>,
    pub is_on_loopback: bool,
}

impl Access {
    pub fn new(names: Vec<String>, is_on_loopback: bool) -> io::Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self { token: format!("{:032x}", u128::from_le_bytes(bytes)), names, is_on_loopback })
    }

    /// A foreign page can point a name of its own at this machine, and its requests then carry that name.
    pub fn knows_host(&self, header: &str) -> bool {
        let Some(authority) = header.parse::<Authority>().ok().filter(|_| !header.contains('@')) else {
            return false;
        };
        match authority.host().trim_matches(['[', ']']) {
            host if let Ok(address) = host.parse::<IpAddr>() => address.is_loopback() || !self.is_on_loopback,
            host => self
                .names
                .iter()
                .map(String::as_str)
                .chain(["localhost"])
                .any(|own| own.eq_ignore_ascii_case(host)),
        }
    }

    pub fn admits(&self, visitor: Visitor, token: Option<&str>) -> bool {
        visitor.is_same_user
            || token.is_some_and(|token| token.as_bytes().ct_eq(self.token.as_bytes()).into())
    }
}

/// The other end of a connection.
#[derive(Clone, Copy)]
pub struct Visitor {
    is_same_user: bool,
}

impl Connected<IncomingStream<'_, TcpListener>> for Visitor {
    fn connect_info(stream: IncomingStream<'_, TcpListener>) -> Self {
        let is_same_user = || {
            let (theirs, ours) =
                (canonical(*stream.remote_addr()), canonical(stream.io().local_addr().ok()?));
            let table = theirs.ip().is_loopback().then_some(if theirs.is_ipv4() { "tcp" } else { "tcp6" })?;
            let owner = owner(&std::fs::read_to_string(format!("/proc/net/{table}")).ok()?, theirs, ours)?;
            Some(owner == std::fs::metadata("/proc/self").ok()?.uid())
        };
        Self { is_same_user: is_same_user() == Some(true) }
    }
}

fn canonical(address: SocketAddr) -> SocketAddr {
    SocketAddr::new(address.ip().to_canonical(), address.port())
}

/// The user of the socket that is connected `from` one address `to` another, in the kernel's table.
fn owner(table: &str, from: SocketAddr, to: SocketAddr) -> Option<u32> {
    // A socket that is closing is listed as root's.
    const ESTABLISHED: &str = "01";
    let spelled = |address: SocketAddr| {
        let bytes = match address.ip() {
            IpAddr::V4(ip) => ip.octets().to_vec(),
            IpAddr::V6(ip) => ip.octets().to_vec(),
        };
        let words = bytes.as_chunks().0.iter().map(|&word| format!("{:08X}", u32::from_ne_bytes(word)));
        format!("{}:{:04X}", String::from_iter(words), address.port())
    };
    let (from, to) = (spelled(from), spelled(to));
    table.lines().find_map(|line| match line.split_whitespace().take(8).collect::<Vec<_>>()[..] {
        [_, local, remote, ESTABLISHED, .., user] if local == from && remote == to => user.parse().ok(),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_open_socket_has_an_owner() {
        let [from, to] = ["127.0.0.1:40000", "127.0.0.1:8787"].map(|address| address.parse().unwrap());
        let home = format!("{:08X}", u32::from_ne_bytes([127, 0, 0, 1]));
        let table = |state: &str| {
            let line = |ports: [u16; 2], state: &str, user: u32| {
                format!("0: {home}:{:04X} {home}:{:04X} {state} 0:0 00:0 0 {user} 0 1\n", ports[0], ports[1])
            };
            line([8787, 40000], "01", 5) + &line([40000, 8787], state, 1000)
        };
        assert_eq!(owner(&table("01"), from, to), Some(1000));
        assert_eq!(owner(&table("05"), from, to), None);
    }

    #[test]
    fn a_stranger_needs_the_token() {
        let (access, stranger) = (Access::new(Vec::new(), true).unwrap(), Visitor { is_same_user: false });
        assert!(access.admits(stranger, Some(&access.token)));
        assert!(
            [None, Some(""), Some(&access.token[1..])].iter().all(|token| !access.admits(stranger, *token))
        );
    }
}
