//! Resource quantities: parsing, comparing, and the spelling that the server stores.

use std::cmp::Ordering;
use std::fmt;

const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// From 10^-9 up, in steps of three.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const NANO: i64 = -9;
const MILLI: i64 = -3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Notation {
    Binary,
    Decimal,
    Exponent,
}

/// `digits` × 10^`exponent`. The exponent is never expanded, since it has no cap.
#[derive(Debug, Clone)]
pub(crate) struct Quantity {
    negative: bool,
    /// Most significant first, with no zero at either end. Zero has none.
    digits: Vec<u8>,
    exponent: i64,
    notation: Notation,
    /// The server prints the text that it was given if a quick test finds it canonical, which `+1` and `01` pass.
    looks_canonical: bool,
}

impl Quantity {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).or((!text.is_empty()).then_some(text))?;
        let (whole, rest) = leading_digits(unsigned);
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), leading_digits);
        let (notation, power) = read_suffix(suffix)?;

        let whole = Some(whole.trim_start_matches('0')).filter(|whole| !whole.is_empty()).unwrap_or("0");
        let digits: Vec<u8> = whole.bytes().chain(fraction.bytes()).map(|digit| digit - b'0').collect();
        let exponent = if notation == Notation::Binary { 0 } else { power } - fraction.len() as i64;
        let looks_canonical = match notation {
            Notation::Binary => {
                fraction.is_empty()
                    && whole.len() as i64 + power * 3 <= 14
                    && whole.parse().is_ok_and(|n: u64| !n.is_multiple_of(8))
            }
            _ => {
                digits.len() <= 18
                    && exponent >= NANO
                    && exponent % 3 == 0
                    && digits[0] != 0
                    && !digits.ends_with(&[0; 3])
            }
        };
        let mut quantity = Self { negative: text.starts_with('-'), digits, exponent, notation, looks_canonical };
        if notation == Notation::Binary {
            (0..power).for_each(|_| quantity.multiply_add(1024, 0));
        }
        quantity.trim();
        quantity.round_up(NANO);
        if notation == Notation::Binary && quantity.nanos().abs() / 1_000_000_000 >= i128::from(i64::MAX) {
            quantity =
                Self { negative: quantity.negative, ..quantity.with_nanos(i128::from(i64::MAX) * 1_000_000_000) };
        }
        Some(quantity)
    }

    /// The power of ten by which Go scales the 64 bits that it reads `text` into. None if it needs more.
    pub(crate) fn scale_of(text: &str) -> Option<i64> {
        let (whole, rest) = leading_digits(text.trim_start_matches(['+', '-']).trim_start_matches('0'));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), leading_digits);
        let (whole, fraction) = (whole.len().max(1) as i64, fraction.len() as i64);
        match read_suffix(suffix)? {
            (Notation::Binary, power) => (fraction == 0 && whole + power * 3 <= 14).then_some(0),
            (_, power) => Some(power - fraction).filter(|scale| whole + fraction <= 18 && *scale >= NANO),
        }
    }

    /// How the server stores `text`.
    pub(crate) fn canonical(text: &str) -> Option<String> {
        let quantity = Self::parse(text)?;
        Some(if quantity.looks_canonical { text.to_owned() } else { quantity.to_string() })
    }

    /// `text` rounded up to thousandths, if it is finer than that.
    pub(crate) fn rounded_to_milli(text: &str) -> Option<String> {
        let mut quantity = Self::parse(text).filter(|quantity| quantity.exponent < MILLI)?;
        quantity.round_up(MILLI);
        Some(quantity.to_string())
    }

    /// The amount in billionths, which stops growing at about 10^27 units so that sums cannot overflow.
    pub(crate) fn nanos(&self) -> i128 {
        let zeros = std::iter::repeat_n(&0, (self.exponent - NANO).clamp(0, 36) as usize);
        let size = self.digits.iter().chain(zeros).take(36).fold(0, |sum, digit| sum * 10 + i128::from(*digit));
        if self.negative { -size } else { size }
    }

    /// Another amount in the same notation.
    pub(crate) fn with_nanos(&self, nanos: i128) -> Self {
        let digits = nanos.unsigned_abs().to_string().bytes().map(|digit| digit - b'0').collect();
        let mut quantity =
            Self { negative: nanos < 0, digits, exponent: NANO, notation: self.notation, looks_canonical: false };
        quantity.trim();
        quantity
    }

    fn multiply_add(&mut self, factor: u32, mut carry: u32) {
        for digit in self.digits.iter_mut().rev() {
            carry += u32::from(*digit) * factor;
            *digit = (carry % 10) as u8;
            carry /= 10;
        }
        while carry > 0 {
            self.digits.insert(0, (carry % 10) as u8);
            carry /= 10;
        }
    }

    fn trim(&mut self) {
        while self.digits.pop_if(|digit| *digit == 0).is_some() {
            self.exponent += 1;
        }
        self.digits.drain(..self.digits.iter().take_while(|digit| **digit == 0).count());
        if self.digits.is_empty() {
            (self.negative, self.exponent) = (false, 0);
        }
    }

    /// Rounds away from zero, to a multiple of 10^`exponent`.
    fn round_up(&mut self, exponent: i64) {
        if self.exponent < exponent {
            self.digits.truncate(self.digits.len().saturating_sub((exponent - self.exponent) as usize));
            self.exponent = exponent;
            self.multiply_add(1, 1);
            self.trim();
        }
    }
}

fn leading_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The notation, and the power of 1024 or of ten.
fn read_suffix(suffix: &str) -> Option<(Notation, i64)> {
    if let Some(index) = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some((Notation::Decimal, NANO + 3 * index as i64));
    }
    if let Some(index) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some((Notation::Binary, index as i64));
    }
    // Go reads 64 bits and keeps 32.
    Some((Notation::Exponent, i64::from(suffix.strip_prefix(['e', 'E'])?.parse::<i64>().ok()? as i32)))
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.digits.is_empty() {
            return f.write_str("0");
        }
        let mut units = self.nanos() / 1_000_000_000;
        if self.notation == Notation::Binary && self.exponent >= 0 && units.abs() >= 1024 {
            let mut power = 0;
            while units % 1024 == 0 {
                (units, power) = (units / 1024, power + 1);
            }
            return write!(f, "{units}{}", BINARY_SUFFIXES.get(power).unwrap_or(&""));
        }
        let padding = self.exponent.rem_euclid(3);
        let exponent = self.exponent - padding;
        let digits: String = self.digits.iter().map(|digit| char::from(b'0' + digit)).collect();
        write!(f, "{}{digits}{}", if self.negative { "-" } else { "" }, "0".repeat(padding as usize))?;
        match self.notation {
            Notation::Exponent if exponent != 0 => write!(f, "e{exponent}"),
            // Past the largest suffix, the server loses the exponent too.
            _ => f.write_str(DECIMAL_SUFFIXES.get(((exponent - NANO) / 3) as usize).unwrap_or(&"")),
        }
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        let size = |q: &Self| (!q.digits.is_empty(), q.exponent + q.digits.len() as i64);
        let by_size = size(self).cmp(&size(other)).then_with(|| self.digits.cmp(&other.digits));
        other.negative.cmp(&self.negative).then(if self.negative { by_size.reverse() } else { by_size })
    }
}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Quantity {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings() {
        let cases = [
            ("1000m", "1"),
            ("0.5", "500m"),
            ("3072Mi", "3Gi"),
            ("3.5Gi", "3584Mi"),
            ("0.5Ki", "512"),
            ("8Ei", "9223372036854775807"),
            ("1e100", "10e99"),
            ("1000E", "1"),
            ("0.1n", "1n"),
            ("+1", "+1"),
            ("-0", "0"),
        ];
        for (text, stored) in cases {
            assert_eq!(Quantity::canonical(text).as_deref(), Some(stored), "{text}");
        }
        for text in ["", "1 Gi", "1K", "1e", "1e99999999999999999999", "1.2.3"] {
            assert_eq!(Quantity::canonical(text), None, "{text}");
        }
    }

    #[test]
    fn amounts_are_ordered() {
        let amounts =
            ["-2", "-1500m", "0", "1n", "999m", "1k", "1Ki", "1e2000000000"].map(|text| Quantity::parse(text).unwrap());
        assert!(amounts.is_sorted_by(|a, b| a < b));
        assert_eq!(Quantity::parse("1Ki"), Quantity::parse("1024"));
    }
}
