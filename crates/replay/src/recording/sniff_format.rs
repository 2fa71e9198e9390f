//! What a file looks like, when it is no log.

const WANTED: &str = "give an audit log, a provider's export of one, or the output of `kubectl get KIND -w \
                      --output-watch-events --show-managed-fields -o json`";

/// `start` is the first thing in it that could not be read.
pub(super) fn describe(start: &[u8]) -> String {
    let text = String::from_utf8_lossy(start);
    let has = |words: &[&str]| words.iter().all(|word| text.contains(word));
    let look = match start.trim_ascii_start() {
        [] => return format!("it is empty; {WANTED}"),
        _ if text.starts_with("SQLite format 3") => "a SQLite database; `sim log --db` reads a journal",
        [b'P', b'K', 3, 4, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] | [0xfd, b'7', b'z', ..] | [b'B', b'Z', b'h', ..] => {
            "an archive other than gzip, which must be unpacked first"
        }
        [0x1f, 0x8b, ..] => "an archive that was gzipped twice, which must be unpacked once first",
        _ if text.starts_with("H4sI") => "gzip in base64, which must be decoded first",
        _ if start.get(257..262) == Some(b"ustar") => "a tar archive, which must be unpacked first",
        _ if start.contains(&0) => "binary data",
        [b'<', ..] => "HTML or XML",
        [b'{' | b'[', ..] if ["\"deploy\"", "\"redeploy\"", "\"write\""].iter().any(|event| has(&[event])) => {
            "a trace, which `sim replay` takes"
        }
        [b'{' | b'[', ..] if ["auditID", "AuditId", "protoPayload"].iter().any(|key| has(&[key])) => {
            "an audit log or an export that is cut or lacks fields, without one whole record"
        }
        [b'{' | b'[', ..] if has(&["\"apiVersion\"", "\"kind\""]) => "a manifest, which `sim check` takes",
        [b'{' | b'[', ..] => "JSON of another kind",
        _ if has(&["AUDIT: id="]) => "an audit log in the legacy format, without --audit-log-format=json",
        _ if text.starts_with("NAME") || text.starts_with("EVENT") => "a table of kubectl's, printed without -o json",
        _ if is_yaml(&text) => "YAML, such as a manifest for `sim check` or a trace for `sim replay`",
        _ if text.lines().next().is_some_and(|line| line.matches(',').count() >= 2 && !line.contains(", ")) => {
            "CSV; export it as JSON instead"
        }
        _ => "plain text",
    };
    format!("it looks like {look}; {WANTED}")
}

fn is_yaml(text: &str) -> bool {
    let is_entry = |line: &str| line.split_once(':').is_some_and(|(key, _)| key.chars().all(char::is_alphabetic));
    let mut lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    lines.next().is_some_and(|line| line == "---" || is_entry(line))
}
