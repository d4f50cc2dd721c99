//! The steps that a run's tasks belong to, and which reads which.

use std::collections::HashMap;
use std::sync::Arc;

use shoal_core::{Label, Token};

/// Tasks may each have a name of their own, so those past this many names share a step.
const MOST_NAMES: usize = 1000;

/// One step of a run.
pub struct Step {
    /// How people know it.
    pub label: Label,
    /// The keys of the steps that it reads.
    pub after: Vec<Token>,
    /// The plan made it of tasks that work together, so only what leaves it counts as its result.
    pub(crate) is_planned: bool,
}

#[derive(Default)]
pub(crate) struct Steps {
    pub all: Vec<Step>,
    positions: HashMap<Token, u32>,
    /// Neighbouring tasks mostly share one of a few names.
    recent: [u32; 4],
}

impl Steps {
    pub fn planned(&mut self, label: &Label) -> u32 {
        self.position(label.clone(), true)
    }

    pub fn named(&mut self, name: Arc<str>) -> u32 {
        let is_same = |step: &Step| !step.is_planned && step.label.name == name;
        if let Some(&known) =
            self.recent.iter().find(|&&step| self.all.get(step as usize).is_some_and(is_same))
        {
            return known;
        }
        let mut label = Label::named(name);
        if self.all.len() >= MOST_NAMES && !self.positions.contains_key(&label.key) {
            label = Label::named("others".into());
        }
        self.recent.rotate_right(1);
        self.recent[0] = self.position(label, false);
        self.recent[0]
    }

    pub fn link(&mut self, read: u32, reader: u32) {
        let key = self.all[read as usize].label.key;
        let after = &mut self.all[reader as usize].after;
        if !after.contains(&key) {
            after.push(key);
        }
    }

    fn position(&mut self, label: Label, is_planned: bool) -> u32 {
        *self.positions.entry(label.key).or_insert_with(|| {
            self.all.push(Step { label, after: Vec::new(), is_planned });
            self.all.len() as u32 - 1
        })
    }
}
