//! The figures of a differential run.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::play::Exchange;

const LEAST_AGREEMENT: f64 = 0.9999;
const MOST_WRONGLY_ACCEPTED: f64 = 0.01;

#[derive(Default, Clone, Copy)]
struct Counts {
    sent: usize,
    accepted: usize,
    /// Accepted updates, patches and applies of an object that was there.
    modifying: usize,
    accepted_but_different: usize,
    refused_differently: usize,
    wrongly_accepted: usize,
}

#[derive(Default)]
pub(super) struct Tally {
    kinds: BTreeMap<String, Counts>,
    total: Counts,
    /// Each way in which a refusal was not matched, with its count and one of the real server's messages.
    unmatched: BTreeMap<String, (usize, String)>,
}

impl Tally {
    pub(super) fn sent_for(&self, kind: &str) -> usize {
        self.kinds.get(kind).map_or(0, |counts| counts.sent)
    }

    /// Only writes count: the reads are there to fetch a resourceVersion.
    pub(super) fn add(&mut self, kind: &str, exchange: &Exchange) {
        if exchange.step["method"] == "GET" && exchange.differences.is_empty() {
            return;
        }
        let (accepted, differs) = (exchange.is_accepted(), !exchange.differences.is_empty());
        for counts in [self.kinds.entry(kind.into()).or_default(), &mut self.total] {
            counts.sent += 1;
            counts.accepted += usize::from(accepted);
            counts.modifying +=
                usize::from(exchange.step["status"].int() == 200 && exchange.step["method"] != "DELETE");
            counts.accepted_but_different += usize::from(accepted && differs);
            counts.wrongly_accepted += usize::from(!accepted && exchange.diverges());
            counts.refused_differently += usize::from(!accepted && differs && !exchange.diverges());
        }
        if differs && !accepted {
            let response = &exchange.step["response"];
            let rule = match exchange.diverges() {
                true => {
                    format!("accepted: {kind} {} {}", response["code"], response.at("details.causes")[0]["field"].str())
                }
                false => format!("refused otherwise: {kind} {}", exchange.differences[0]),
            };
            let entry = self
                .unmatched
                .entry(super::without_numbers(&rule))
                .or_insert_with(|| (0, response["message"].str().into()));
            entry.0 += 1;
        }
    }

    pub(super) fn report(&self) -> Result<()> {
        for (rule, (count, message)) in &self.unmatched {
            println!("{count:4} {rule}\n       {}", &message[..message.floor_char_boundary(300)]);
        }
        println!("\n{:62} sent accepted modifying different | refused otherwise, wrongly accepted", "");
        for (kind, counts) in
            self.kinds.iter().map(|(kind, counts)| (kind.as_str(), counts)).chain([("total", &self.total)])
        {
            let Counts { sent, accepted, modifying, accepted_but_different, refused_differently, wrongly_accepted } =
                counts;
            println!(
                "{kind:61} {sent:5} {accepted:8} {modifying:9} {accepted_but_different:9} | {refused_differently:17} {wrongly_accepted:17}"
            );
        }
        let agreement = 1.0 - self.total.accepted_but_different as f64 / self.total.accepted as f64;
        println!("\n{:.3}% of the accepted requests got the same answer", agreement * 100.0);
        let missed = self.total.wrongly_accepted as f64 / (self.total.sent - self.total.accepted).max(1) as f64;
        println!("{:.2}% of the refused requests were accepted by the fake", missed * 100.0);
        for (kind, counts) in &self.kinds {
            ensure!(
                counts.accepted * 2 >= counts.sent && counts.modifying * 2 >= counts.accepted,
                "too few of the requests for {kind} were accepted changes"
            );
        }
        ensure!(agreement >= LEAST_AGREEMENT, "the agreement must be at least {}%", LEAST_AGREEMENT * 100.0);
        ensure!(
            missed <= MOST_WRONGLY_ACCEPTED,
            "the fake may accept at most {}% of those",
            MOST_WRONGLY_ACCEPTED * 100.0
        );
        Ok(())
    }
}
