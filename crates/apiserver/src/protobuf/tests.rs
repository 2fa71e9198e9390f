use base64::Engine;
use reconcile_sim_tree::{MAX_DEPTH, Value, tree};

use super::{MAGIC, decode};
use crate::decode::BASE64;
use crate::{Kubernetes, Target, recorded};

fn field(number: u64, payload: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for mut rest in [number << 3 | 2, payload.len() as u64] {
        while rest >= 0x80 {
            bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        bytes.push(rest as u8);
    }
    [&bytes, payload].concat()
}

fn nested(numbers: &[u64], innermost: &[u8]) -> Vec<u8> {
    numbers.iter().rfold(innermost.to_vec(), |inner, number| field(*number, &inner))
}

fn read(api_version: &str, kind: &str, message: &[u8]) -> Result<Value, String> {
    decode(crate::Kubernetes::default(), &[MAGIC, &field(2, message)].concat(), api_version, kind)
        .map_err(|refusal| refusal.message)
}

fn recordings() -> Vec<(Vec<u8>, Value)> {
    let pair = |answer: Value| Some((BASE64.decode(answer["protobuf"].as_str()?).unwrap(), answer["object"].clone()));
    recorded::answers().into_iter().filter_map(pair).collect()
}

#[test]
fn the_real_servers_protobuf_reads_as_its_json() {
    let recordings = recordings();
    assert!(recordings.len() > 50);
    for (bytes, object) in recordings {
        assert_eq!(
            decode(Kubernetes::default(), &bytes, "", "").unwrap().to_string(),
            object.to_string(),
            "{}",
            Target::of(&object)
        );
    }
}

#[test]
fn a_list_of_integers_may_be_packed_or_not() {
    let groups = [&field(4, &[1, 0xac, 2])[..], &[4 << 3, 7]].concat();
    let pod = read("v1", "Pod", &nested(&[2, 14], &groups)).unwrap();
    assert_eq!(pod.at("spec.securityContext.supplementalGroups"), &tree!([1, 300, 7]));
}

#[test]
fn repeated_messages_merge_and_unknown_fields_are_skipped() {
    let group = [15 << 3 | 3, 1 << 3, 5, 15 << 3 | 4];
    let parts =
        [nested(&[1, 1], b"old"), nested(&[1, 3], b"n"), group.into(), field(99, b"?"), nested(&[1, 1], b"a\xff")];
    let object = read("v1", "ConfigMap", &parts.concat()).unwrap();
    assert_eq!(object["metadata"], tree!({"name": "a\u{fffd}", "namespace": "n"}));
}

#[test]
fn a_refusal_names_the_field() {
    for (message, expected) in [
        (field(1, &[1 << 3, 5]), "metadata.name: expected a length-delimited value"),
        (field(1, &[1 << 3 | 2, 9]), "metadata: the message ends in the middle of a field"),
        (field(1, &[0, 0]), "metadata: a field has an illegal number"),
        (field(1, &[0xff; 11]), "metadata: an integer is too long"),
        (nested(&[1, 17, 7, 1], b"{"), "metadata.managedFields.fieldsV1: the embedded document is not JSON"),
    ] {
        let refusal = read("v1", "Secret", &message).unwrap_err();
        assert!(refusal.contains(expected), "{refusal}");
    }
    assert!(read("a/v1", "Shop", b"").unwrap_err().contains("no kind \"Shop\""));
}

#[test]
fn nesting_is_bounded() {
    // spec.versions.schema.openAPIV3Schema, and then `not` or `items` again and again.
    for (step, depth, is_read) in
        [(&[28][..], 90, true), (&[28], 5000, false), (&[24, 1], 5000, false), (&[24, 2], 60, false)]
    {
        let message = nested(&[&[2, 7, 4, 1][..], &step.repeat(depth)].concat(), b"");
        match read("apiextensions.k8s.io/v1", "CustomResourceDefinition", &message) {
            Ok(object) => assert!(is_read && object.depth() > depth),
            Err(refusal) => assert!(!is_read && refusal.ends_with("nested more than 100 deep"), "{refusal}"),
        }
    }
}

#[test]
fn damaged_bodies_are_read_or_refused() {
    let (mut random, mut outcomes) = (fastrand::Rng::with_seed(8), [0, 0]);
    for (original, _) in recordings().iter().cycle().take(10_000) {
        let mut bytes = original.clone();
        for _ in 0..random.usize(1..4) {
            let place = random.usize(..bytes.len());
            match random.u8(..10) {
                0 => bytes.truncate(place + 1),
                1 => bytes.insert(place, random.u8(..)),
                2..5 => bytes[place] ^= 1 << random.u8(..8),
                _ => bytes[place] = random.u8(..),
            }
        }
        let outcome = decode(Kubernetes::default(), &bytes, "v1", "Pod");
        outcomes[usize::from(outcome.is_ok())] += 1;
        match outcome {
            Ok(object) => assert!(object["kind"].as_str().is_some() && object.depth() <= MAX_DEPTH),
            Err(refusal) => assert_eq!(refusal.code, 400),
        }
    }
    assert!(outcomes.iter().all(|count| *count > 500), "{outcomes:?}");
}
