//! One object's history, and the rules that it is held to.

use std::collections::BTreeMap;
use std::sync::Arc;

use reconcile_sim_apiserver::{Catalog, Target, Verb};
use reconcile_sim_tree::{FieldPath, Text};

use super::causes::Causes;
use super::image::Image;
use super::setters::{Harm, Setters};
use super::streak::{REPEATS, Spell, Streak};
use super::{Effect, Offence, Seen, Sighting, Tallies};
use crate::{Code, FieldReport, Finding};

/// The judge of one object, which takes its writes in order.
pub struct Case {
    causes: Causes,
    image: Image,
    life: Life,
    offences: BTreeMap<(Text, Code), Offence>,
}

/// What is forgotten when the object is deleted.
#[derive(Default)]
struct Life {
    no_ops: BTreeMap<Text, Spell>,
    refusals: BTreeMap<Text, Spell>,
    streak: Option<Streak>,
    setters: Setters,
    /// By writer, rival and field.
    put_backs: BTreeMap<(Text, Text, FieldPath), Spell>,
    /// The last update whose effect only the next one's resourceVersion can show, and whether anyone wrote since.
    pending: Option<(Arc<Seen>, Since)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Since {
    Nobody,
    SameWriter,
    Others,
}

/// What one more write has shown.
pub struct Observed {
    /// The write itself.
    pub seen: Arc<Seen>,
    /// An earlier write whose effect was not known, by `seq`, and that effect.
    pub earlier: Option<(usize, Effect)>,
}

impl Case {
    /// The case of an object whose kind `catalog` may know.
    pub fn new(target: &Target, catalog: &Catalog) -> Self {
        let causes = Causes::new(target, catalog);
        Self { causes, image: Image::default(), life: Life::default(), offences: BTreeMap::new() }
    }

    /// Takes in the next write.
    pub fn observe(&mut self, seq: usize, sighting: Sighting, tallies: &mut Tallies) -> Observed {
        let is_accepted = sighting.refusal.is_none();
        if is_accepted && (sighting.is(Verb::Delete) || self.image.is_replaced_by(&sighting)) {
            self.life = Life::default();
        }
        let seen = Arc::new(self.image.follow(seq, sighting, self.causes.replicas_path()));
        tallies.add(&seen);
        let earlier = if is_accepted { self.accepted(&seen, tallies) } else { self.refused(&seen) };
        Observed { seen, earlier }
    }

    /// Whether this writer has a finding so far.
    pub(super) fn accuses(&self, writer: &str) -> bool {
        self.offences.keys().any(|(accused, _)| accused == writer)
    }

    /// The findings, by writer and code.
    pub fn offences(&self) -> Vec<Offence> {
        let fights = self.offences.values().filter(|offence| offence.finding.code == Code::Fight);
        let disputed: Vec<_> = fights.flat_map(|fight| &fight.finding.fields).map(|field| field.path.clone()).collect();
        let mut offences: Vec<_> =
            self.offences.values().filter(|offence| !offence.writer.is_empty()).cloned().collect();
        for Offence { finding, .. } in offences.iter_mut().filter(|offence| offence.finding.code == Code::Clobbered) {
            finding.fields.retain(|field| {
                !disputed.iter().any(|path| field.path.starts_with(path) || path.starts_with(&field.path))
            });
        }
        offences.retain(|offence| !offence.finding.fields.is_empty());
        offences
    }

    pub(super) fn changes_template(&self, Seen { before, after, .. }: &Seen) -> bool {
        self.causes
            .template_path()
            .is_some_and(|path| before.is_set() && after.is_set() && before.at(path) != after.at(path))
    }

    pub(super) fn charge_rollout(&mut self, seen: &Arc<Seen>) {
        let fields = self.causes.needless_rollout(seen);
        self.charge(Code::NeedlessRollout, Spell::starting_at(seen).add(seen), fields).count += 1;
    }

    fn refused(&mut self, seen: &Arc<Seen>) -> Option<(usize, Effect)> {
        if seen.sighting.is_futile() {
            let spell = count(&mut self.life.refusals, seen.sighting.writer.clone(), seen);
            self.charge_repeats(Code::Rejected, &spell, Causes::rejected);
        }
        None
    }

    fn accepted(&mut self, seen: &Arc<Seen>, tallies: &mut Tallies) -> Option<(usize, Effect)> {
        let sighting = &seen.sighting;
        // A write to the status may go through while the one that matters keeps failing.
        if self
            .life
            .refusals
            .get(&sighting.writer)
            .is_some_and(|it| it.last.sighting.subresource == sighting.subresource)
        {
            self.life.refusals.remove(&sighting.writer);
        }
        let earlier = self.resolve_pending(seen, tallies);
        match seen.effect {
            Effect::NoOp => self.no_op(seen),
            Effect::Changed => self.change(seen),
            _ => drop(self.life.streak.take_if(|streak| streak.spell.last.sighting.writer != sighting.writer)),
        }
        let harm = self.life.setters.record(seen, self.causes.ty(), self.causes.catalog());
        self.harm(seen, harm);
        earlier
    }

    fn resolve_pending(&mut self, next: &Arc<Seen>, tallies: &mut Tallies) -> Option<(usize, Effect)> {
        let version = &next.sighting.sent_version;
        if version.is_empty() {
            let (update, since) = self.life.pending.as_mut().filter(|_| next.effect != Effect::NoOp)?;
            *since = (*since).max(if update.sighting.writer == next.sighting.writer {
                Since::SameWriter
            } else {
                Since::Others
            });
            return None;
        }
        let pending = (next.effect == Effect::Unknown).then(|| (Arc::clone(next), Since::Nobody));
        let (update, since) = std::mem::replace(&mut self.life.pending, pending)?;
        let effect = if update.sighting.sent_version == *version {
            self.no_op(&update);
            Effect::NoOp
        } else {
            (since < Since::Others).then(|| self.change(&update))?;
            (since == Since::Nobody).then_some(Effect::Changed)?
        };
        tallies.correct(&update, effect);
        Some((update.seq, effect))
    }

    fn no_op(&mut self, seen: &Arc<Seen>) {
        let spell = count(&mut self.life.no_ops, seen.sighting.writer.clone(), seen);
        self.charge_repeats(Code::NeedlessWrite, &spell, Causes::needless_write);
    }

    fn change(&mut self, seen: &Arc<Seen>) {
        let streak = Streak::extend(&mut self.life.streak, seen);
        if streak.is_loop() {
            let (spell, charged) = (streak.spell.clone(), std::mem::replace(&mut streak.charged, streak.spell.count));
            let fields = if charged == 0 { self.causes.hot_loop(seen) } else { Vec::new() };
            self.charge(Code::HotLoop, &spell, fields).count += spell.count - charged;
        }
    }

    fn harm(&mut self, seen: &Arc<Seen>, Harm { put_back, removed }: Harm) {
        for (path, rival) in put_back {
            let pair = (seen.sighting.writer.clone(), rival.sighting.writer.clone(), path.clone());
            let spell = count(&mut self.life.put_backs, pair, seen);
            let sides = [[seen, &rival], [&rival, seen]];
            for [own, other] in sides.into_iter().filter(|_| spell.count >= REPEATS) {
                let field = self.causes.fight(&path, own, other);
                let spell = Spell { last: Arc::clone(own), proofs: vec![own.seq, other.seq], ..spell.clone() };
                let offence = self.charge(Code::Fight, &spell, vec![field]);
                offence.count = offence.count.max(spell.count);
                offence.rival.get_or_insert_with(|| other.sighting.writer.clone());
            }
        }
        if let Some((_, loser)) = removed.first() {
            let fields = removed.iter().map(|(path, loser)| self.causes.clobbered(path, loser, seen)).collect();
            let offence = self.charge(Code::Clobbered, Spell::starting_at(seen).add(seen), fields);
            offence.count += 1;
            offence.rival.get_or_insert_with(|| loser.clone());
        }
    }

    fn charge_repeats(&mut self, code: Code, spell: &Spell, explain: fn(&Causes, &Seen) -> Vec<FieldReport>) {
        if spell.count == REPEATS {
            self.charge(code, spell, explain(&self.causes, &spell.last)).count += REPEATS;
        } else if spell.count > REPEATS {
            self.charge(code, spell, Vec::new()).count += 1;
        }
    }

    /// Opens the offence or adds to it, and leaves its count to the caller.
    fn charge(&mut self, code: Code, spell: &Spell, fields: Vec<FieldReport>) -> &mut Offence {
        let Sighting { writer, event, target, time, reference, .. } = &spell.last.sighting;
        let offence = self.offences.entry((writer.clone(), code)).or_insert_with(|| Offence {
            writer: writer.clone(),
            finding: Finding {
                code,
                event: *event,
                object: target.clone(),
                fields: Vec::new(),
                writes: spell.proofs.clone(),
                evidence: self.causes.evidence(&spell.last),
            },
            count: 0,
            first: spell.first,
            last: *time,
            rival: None,
            reference: reference.clone(),
        });
        offence.last = offence.last.max(*time);
        offence.finding.add_fields(fields);
        offence
    }
}

fn count<K: Ord>(spells: &mut BTreeMap<K, Spell>, key: K, seen: &Arc<Seen>) -> Spell {
    spells.entry(key).or_insert_with(|| Spell::starting_at(seen)).add(seen).clone()
}
