//! Named queues, of which locks, semaphores, events and variables are made.

use std::collections::{HashMap, VecDeque};

use super::{Cluster, Command, Key, Mail, Payload, Peer};

#[derive(Default)]
pub struct Mailboxes(HashMap<String, Mailbox>);

#[derive(Default)]
struct Mailbox {
    /// Each item's sender and value.
    items: VecDeque<(Peer, Option<Key>)>,
    /// Requests that cannot be met yet, oldest first.
    waiting: VecDeque<(Peer, u64, Mail)>,
}

impl Mail {
    fn value(&self) -> Option<Key> {
        match *self {
            Self::Put { value, .. } => value,
            Self::Replace(value) => Some(value),
            _ => None,
        }
    }
}

impl Mailbox {
    fn allows(&self, mail: &Mail) -> bool {
        match *mail {
            Mail::Put { most: Some(most), .. } => (self.items.len() as u64) < most,
            Mail::Take | Mail::Read => !self.items.is_empty(),
            _ => true,
        }
    }

    /// The count and the values to answer with, and the values that have left the queue.
    fn apply(&mut self, peer: Peer, mail: &Mail) -> (usize, Vec<Key>, Vec<Key>) {
        let values =
            |items: &VecDeque<(Peer, Option<Key>)>| Vec::from_iter(items.iter().filter_map(|item| item.1));
        let (mut read, mut removed) = (Vec::new(), Vec::new());
        match *mail {
            Mail::Put { value, .. } => self.items.push_back((peer, value)),
            Mail::Replace(_) | Mail::Clear => {
                removed = values(&std::mem::take(&mut self.items));
                self.items.extend(mail.value().map(|value| (peer, Some(value))));
            }
            Mail::Take => {
                removed.extend(self.items.pop_front().and_then(|item| item.1));
                read.clone_from(&removed);
            }
            Mail::Unlock => {
                let own = self.items.iter().position(|item| *item == (peer, None));
                let position = own.or_else(|| self.items.iter().position(|item| item.1.is_none()));
                return (
                    usize::from(position.and_then(|position| self.items.remove(position)).is_some()),
                    read,
                    removed,
                );
            }
            Mail::Read => read = values(&self.items),
            Mail::Count => {}
        }
        (self.items.len(), read, removed)
    }
}

impl<P: Payload> Cluster<P> {
    pub(super) fn mail(&mut self, peer: Peer, request: u64, name: String, mail: Mail) {
        self.pin(mail.value());
        self.mailboxes.0.entry(name.clone()).or_default().waiting.push_back((peer, request, mail));
        self.serve(&name);
    }

    pub(super) fn abandon(&mut self, peer: Peer, request: u64) {
        if self.withdraw(|waiting| (waiting.0, waiting.1) == (peer, request)) {
            self.commands.push((peer, Command::Answer(request, None)));
        }
    }

    /// A peer that is gone holds no lock, and waits for nothing.
    pub(super) fn forget_mail_of(&mut self, peer: Peer) {
        self.withdraw(|waiting| waiting.0 == peer);
        self.mailboxes.0.values_mut().for_each(|mailbox| mailbox.items.retain(|item| *item != (peer, None)));
        Vec::from_iter(self.mailboxes.0.keys().cloned()).iter().for_each(|name| self.serve(name));
    }

    fn withdraw(&mut self, is_withdrawn: impl Fn(&(Peer, u64, Mail)) -> bool) -> bool {
        let mut values = Vec::new();
        self.mailboxes.0.retain(|_, mailbox| {
            values.extend(
                mailbox
                    .waiting
                    .iter()
                    .filter(|waiting| is_withdrawn(waiting))
                    .map(|waiting| waiting.2.value()),
            );
            mailbox.waiting.retain(|waiting| !is_withdrawn(waiting));
            !(mailbox.items.is_empty() && mailbox.waiting.is_empty())
        });
        self.let_go(&Vec::from_iter(values.iter().flatten().copied()));
        !values.is_empty()
    }

    fn pin(&mut self, keys: impl IntoIterator<Item = Key>) {
        keys.into_iter()
            .for_each(|key| self.entries.get_mut(&key).into_iter().for_each(|entry| entry.uses += 1));
    }

    fn serve(&mut self, name: &str) {
        let Some(mut mailbox) = self.mailboxes.0.remove(name) else { return };
        while let Some(position) = mailbox.waiting.iter().position(|waiting| mailbox.allows(&waiting.2))
            && let Some((peer, request, mail)) = mailbox.waiting.remove(position)
        {
            let (count, read, removed) = mailbox.apply(peer, &mail);
            self.pin(read.iter().copied());
            self.let_go(&removed);
            self.commands.push((peer, Command::Answer(request, Some((count as u64, read)))));
        }
        if !(mailbox.items.is_empty() && mailbox.waiting.is_empty()) {
            self.mailboxes.0.insert(name.into(), mailbox);
        }
    }
}
