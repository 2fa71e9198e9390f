//! Other ways to write the same quantity or duration. The server stores a child's quantity in one form only, which an
//! operator that compares text never finds equal to its own.

use reconcile_sim_tree::Value;

/// `512Mi` as 512 and `Mi`.
pub(super) fn split_number(text: &str) -> Option<(u64, &str)> {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = text[..text.len() - unit.len()].parse().ok()?;
    if unit.chars().all(|c| c.is_ascii_alphabetic()) { Some((number, unit)) } else { None }
}

/// Respells a value, or every value in a map.
pub(super) fn respelled(value: &Value, is_duration: bool) -> Value {
    if value.is_map() {
        return Value::map(value.entries().iter().map(|(key, value)| (key.clone(), respelled(value, is_duration))));
    }
    let text = value.as_int().map_or_else(|| value.str().to_owned(), |number| number.to_string());
    let Some((number, unit)) = split_number(&text) else { return value.clone() };
    let number = u128::from(number);
    let other = match (is_duration, unit) {
        (true, "h") => format!("{}m", number * 60),
        (true, "m") => format!("{}s", number * 60),
        (true, "s") => format!("{}m{}s", number / 60, number % 60),
        (false, "") => format!("{}m", number * 1000),
        (false, "m") => format!("{}", number as f64 / 1000.0),
        (false, "Mi") => format!("{}Ki", number * 1024),
        (false, "Gi") => format!("{}Mi", number * 1024),
        (false, "G") => format!("{}M", number * 1000),
        _ => return value.clone(),
    };
    other.into()
}
