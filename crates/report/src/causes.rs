//! Which of a real writer's findings have one cause. One line of an operator's code goes wrong on every object that it
//! writes, of any kind, and one wrong write can break several rules.

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_simulator::{Code, FieldReport, Reason};

use crate::{JudgedRun, ReportedFinding};

/// Where an object has both codes on the same field, the second only follows from the first.
const CONSEQUENCES: [(Code, Code); 4] = [
    (Code::Clobbered, Code::Fight),
    (Code::Clobbered, Code::NeedlessRollout),
    (Code::HotLoop, Code::NeedlessRollout),
    (Code::Churn, Code::NeedlessRollout),
];

/// The findings that one change to the writer would mend.
pub struct Cause<'a> {
    /// The one with the most writes, which stands for all.
    pub example: &'a ReportedFinding,
    /// Those with the same code and mechanism, in other objects.
    pub alike: Vec<&'a ReportedFinding>,
    /// Those that follow from any of these, with a list for each code. No list is empty.
    pub consequences: Vec<Vec<&'a ReportedFinding>>,
}

/// What is the same in findings with one cause.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Mechanism<'a> {
    code: Code,
    /// The verb and the subresource.
    request: Option<(&'static str, &'a str)>,
    other_writer: Option<&'a str>,
    /// Each reason and fix, with what else tells such fields apart.
    fields: BTreeSet<(Reason, &'a str, String)>,
}

impl JudgedRun {
    /// Each of a real writer's findings is in exactly one. The most serious come first.
    pub fn causes(&self) -> Vec<Cause<'_>> {
        // A consequence is less serious than what it follows from, and so comes after it.
        let mut roots: Vec<(&ReportedFinding, Vec<&ReportedFinding>)> = Vec::new();
        let mut roots_by_object: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for finding in &self.findings {
            let of_object = roots_by_object.entry(finding.object.id()).or_default();
            if let Some(&index) = of_object.iter().find(|&&index| follows_from(finding, roots[index].0)) {
                roots[index].1.push(finding);
            } else {
                of_object.push(roots.len());
                roots.push((finding, Vec::new()));
            }
        }

        let mut causes = Vec::new();
        for group in grouped(roots, |(root, _)| Mechanism::of(root)) {
            let consequences = group.iter().flat_map(|(_, consequences)| consequences).copied();
            causes.push(Cause {
                example: group[0].0,
                alike: group[1..].iter().map(|(root, _)| *root).collect(),
                consequences: grouped(consequences, |finding| finding.code),
            });
        }
        causes
    }
}

impl<'a> Cause<'a> {
    /// How many findings it stands for.
    pub fn findings(&self) -> usize {
        1 + self.alike.len() + self.consequences.iter().map(Vec::len).sum::<usize>()
    }

    /// The example's `most` first fields, and then one field of any object for each fix that these do not give.
    pub fn fields(&self, most: usize) -> Vec<(&'a ReportedFinding, &'a FieldReport)> {
        let mut shown: Vec<_> = self.example.fields.iter().take(most).map(|field| (self.example, field)).collect();
        let mut fixes: BTreeSet<_> = shown.iter().map(|(_, field)| &field.fix).collect();
        for finding in std::iter::once(self.example).chain(self.alike.iter().copied()) {
            for field in &finding.fields {
                if fixes.insert(&field.fix) {
                    shown.push((finding, field));
                }
            }
        }
        shown
    }
}

/// A finding that has any other field has a cause of its own too, and is told by itself.
fn follows_from(finding: &ReportedFinding, root: &ReportedFinding) -> bool {
    let is_in_root = |field: &FieldReport| root.fields.iter().any(|other| is_same_field(field, other));
    CONSEQUENCES.contains(&(root.code, finding.code)) && finding.fields.iter().all(is_in_root)
}

/// One rule may name a map, and another a key in it. The empty path names no field.
fn is_same_field(a: &FieldReport, b: &FieldReport) -> bool {
    !a.path.is_empty() && !b.path.is_empty() && (a.path.starts_with(&b.path) || b.path.starts_with(&a.path))
}

impl<'a> Mechanism<'a> {
    fn of(finding: &'a ReportedFinding) -> Self {
        // A no-op has a field for each default of its kind, so only the likeliest reason for the write counts.
        let telling = if finding.code == Code::NeedlessWrite { &finding.fields[..1] } else { &finding.fields[..] };
        let mut fields = BTreeSet::new();
        for field in telling {
            let mark = match (finding.code, field.reason) {
                // The fault lies in how the writer compares or watches, and shows in whichever field comes along.
                (Code::NeedlessWrite, _) | (_, Reason::NotWatched | Reason::KeptInMemory) => String::new(),
                (Code::Rejected, _) => field.cause.replace(&format!("\"{}\"", finding.object.name), ""),
                _ => field.path.last_field().unwrap_or_default().to_owned(),
            };
            fields.insert((field.reason, field.fix.as_str(), mark));
        }
        // The write behind a missed update is its repair, and not the fault.
        let faulty_writes = finding.extent.as_ref().filter(|_| finding.code != Code::MissedUpdate);
        Self {
            code: finding.code,
            request: faulty_writes.map(|extent| (extent.action.name(), extent.subresource.as_str())),
            other_writer: faulty_writes.map(|extent| extent.other_writer.as_str()),
            fields,
        }
    }
}

/// In the order in which each key first shows.
pub fn grouped<T, K: Ord>(members: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    let mut places = BTreeMap::new();
    for member in members {
        let place = *places.entry(key(&member)).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Vec::new());
        }
        groups[place].push(member);
    }
    groups
}

#[cfg(test)]
mod tests {
    use reconcile_sim_apiserver::Verb;
    use reconcile_sim_simulator::Action;

    use super::*;

    fn sizes(findings: Vec<ReportedFinding>) -> Vec<usize> {
        JudgedRun { findings, ..JudgedRun::default() }.causes().iter().map(Cause::findings).collect()
    }

    #[test]
    fn no_ops_are_told_apart_by_request_and_fix_and_not_by_kind_or_field() {
        let no_op = |kind, path| ReportedFinding::example(Code::NeedlessWrite, kind, path);
        let changed = |change: fn(&mut ReportedFinding)| {
            let mut finding = no_op("Site", "spec.a");
            change(&mut finding);
            sizes(vec![no_op("Deployment", "spec.replicas"), no_op("Service", "spec.type"), finding])
        };
        assert_eq!(changed(|_| {}), [3]);
        assert_eq!(changed(|it| it.extent.as_mut().unwrap().subresource = "status".into()), [2, 1]);
        assert_eq!(changed(|it| it.extent.as_mut().unwrap().action = Action::Known(Verb::Apply)), [2, 1]);
        assert_eq!(changed(|it| it.fields[0].fix = "another".into()), [2, 1]);
    }

    #[test]
    fn other_findings_are_told_apart_by_field() {
        let lost = |kind, path| ReportedFinding::example(Code::Clobbered, kind, path);
        let findings = [("Deployment", "spec.replicas"), ("Job", "spec.suspend"), ("StatefulSet", "spec.replicas")];
        assert_eq!(sizes(findings.map(|(kind, path)| lost(kind, path)).into()), [2, 1]);
    }

    #[test]
    fn a_consequence_is_in_the_same_field_of_the_same_object() {
        const MAP: &str = "spec.template.metadata.annotations";
        const KEY: &str = "spec.template.metadata.annotations.started";
        for (root, (code, kind, path), expected) in [
            (Code::Churn, (Code::NeedlessRollout, "Deployment", MAP), &[2][..]),
            (Code::HotLoop, (Code::NeedlessRollout, "Deployment", KEY), &[2]),
            (Code::Clobbered, (Code::NeedlessRollout, "Deployment", KEY), &[2]),
            (Code::Clobbered, (Code::Fight, "Deployment", KEY), &[2]),
            (Code::Churn, (Code::NeedlessRollout, "Deployment", "spec.template.spec"), &[1, 1]),
            (Code::Churn, (Code::NeedlessRollout, "DaemonSet", KEY), &[1, 1]),
            (Code::Churn, (Code::NeedlessWrite, "Deployment", KEY), &[1, 1]),
        ] {
            let findings =
                vec![ReportedFinding::example(root, "Deployment", KEY), ReportedFinding::example(code, kind, path)];
            assert_eq!(sizes(findings), expected, "{root:?} and {code:?} in {kind} {path}");
        }
    }

    #[test]
    fn no_fix_is_lost_with_the_fields_that_are_not_shown() {
        let mut findings =
            ["Deployment", "Service"].map(|kind| ReportedFinding::example(Code::NeedlessWrite, kind, "a"));
        let field = findings[1].fields[0].clone();
        findings[1].fields.push(FieldReport { fix: "another".into(), ..field });
        let run = JudgedRun { findings: findings.into(), ..JudgedRun::default() };
        let fields = run.causes()[0].fields(1);
        let shown: Vec<_> =
            fields.iter().map(|(finding, field)| (finding.object.kind.as_str(), field.fix.as_str())).collect();
        assert_eq!(shown, [("Deployment", "a fix"), ("Service", "another")]);
    }
}
