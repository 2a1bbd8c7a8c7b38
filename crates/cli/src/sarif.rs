//! The checking mode's findings as SARIF 2.1.0, which code scanners read.

use std::collections::BTreeMap;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use sim_machine::{Finding, SourceLine};

const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// In a message, brackets would make a link and braces a placeholder.
fn message(text: &str) -> Value {
    let text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({ "text": text.replace('{', "{{").replace('}', "}}") })
}

/// A scanner finds a file by its path from the checkout, which is taken to be `folder`.
fn location(id: usize, line: &SourceLine, folder: &Path) -> Value {
    let path = Path::new(&line.file);
    let path = path.strip_prefix(folder).unwrap_or(path);
    let scheme = if path.is_absolute() { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(&path.to_string_lossy(), ESCAPED_IN_PATHS));
    json!({
        "id": id,
        "message": message(&line.role),
        "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": line.line } },
    })
}

fn rule_id(finding: &Finding) -> String {
    let words = finding
        .kind
        .split(|letter: char| !letter.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    Vec::from_iter(words).join("-").to_lowercase()
}

fn result(finding: &Finding, folder: &Path) -> Value {
    let mut related = Vec::from_iter(
        finding.lines.iter().enumerate().map(|(id, line)| location(id, line, folder)),
    );
    let first = finding
        .lines
        .iter()
        .position(|line| line.is_culprit)
        .or((!related.is_empty()).then_some(0));
    let locations = Vec::from_iter(first.map(|at| related.remove(at)));
    json!({
        "ruleId": rule_id(finding),
        "level": "error",
        "message": message(&finding.text),
        "locations": locations,
        "relatedLocations": related,
    })
}

pub fn document(findings: &[Finding], folder: &Path) -> String {
    let kinds =
        BTreeMap::from_iter(findings.iter().map(|finding| (rule_id(finding), &finding.kind)));
    let rules = Vec::from_iter(
        kinds.iter().map(|(id, kind)| json!({ "id": id, "shortDescription": message(kind) })),
    );
    let results = Vec::from_iter(findings.iter().map(|finding| result(finding, folder)));
    let driver = json!({ "name": "rocdev", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
    format!(
        "{:#}\n",
        json!({ "version": "2.1.0", "runs": [{ "tool": { "driver": driver }, "results": results }] })
    )
}
