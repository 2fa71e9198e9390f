//! The report for the formats of CI: one suite, with a case for each writer.

use super::ConductReport;
use super::writer::{Charge, Writer};
use crate::report::outline::{Case, Detail, Item, Outline, Suite};
use crate::report::text::counted;
use crate::report::verdict::listed;

impl ConductReport<'_> {
    pub(super) fn outline(&self) -> Outline {
        let gaps = self.gaps.iter().map(|gap| format!("This input cannot show {}", gap.told()));
        let suspicions = self.suspicions().into_iter().map(|suspicion| format!("Suspicion: {}.", suspicion.told()));
        let suite = Suite {
            name: self.name.clone(),
            failure: self.cut_short().map(Into::into),
            cases: self.writers.iter().map(case).collect(),
            is_ranked: true,
            caveats: gaps.chain(suspicions).chain(self.stop_notice().map(Into::into)).collect(),
        };
        Outline { suites: vec![suite], asides: self.left_out.asides().collect(), explain: self.explain() }
    }
}

fn case(writer: &Writer) -> Case {
    let Writer { tally, findings, .. } = writer;
    let unclear = if tally.unknown > 0 { format!(", {} unclear", tally.unknown) } else { String::new() };
    Case {
        name: writer.title().into(),
        failure: (!findings.is_empty()).then(|| format!("{} shows {}", writer.title(), listed(&writer.codes()))),
        summary: format!("{} of {} wasted{unclear}", tally.wasted(), counted(tally.writes, "write")),
        items: findings.iter().map(item).collect(),
    }
}

fn item(finding: &Charge) -> Item {
    Item {
        id: finding.id.clone(),
        code: Some(finding.code),
        label: finding.code.name().into(),
        object: finding.object.to_string(),
        moment: finding.extent.told(),
        details: finding.fields.iter().map(|field| Detail::new(field, None, None)).collect(),
    }
}
