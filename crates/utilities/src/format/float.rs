//! `%f`, `%e`, `%g` and `%a`, correctly rounded.

use super::decimal::Decimal;
use super::long_double::shift_rounding;
use super::spec::Number;
use super::{LongDouble, MAX_WIDTH, Sink, Spec};
use crate::Result;

#[derive(Default)]
struct Rendered {
    digits: Vec<u8>,
    trailing_zeros: usize,
    exponent: String,
}

/// `mantissa / 16^places × 2^exponent`, as `%a` shows a number.
struct Hexadecimal {
    mantissa: u64,
    places: usize,
    exponent: i64,
}

impl Spec {
    /// One of `%f`, `%e`, `%g`, `%a` or their capitals, as `conversion` says.
    pub fn double(&self, conversion: u8, value: f64, sink: &mut impl Sink) -> Result {
        let biased = (value.to_bits() >> 52 & 0x7ff) as i64;
        let mantissa = value.to_bits() & ((1 << 52) - 1) | u64::from(biased > 0) << 52;
        let layout = Hexadecimal { mantissa, places: 13, exponent: biased.max(1) - 1023 };
        self.real(conversion, value.into(), layout, sink)
    }

    /// As [`Spec::double`].
    pub fn long_double(&self, conversion: u8, value: LongDouble, sink: &mut impl Sink) -> Result {
        let LongDouble { mantissa, exponent, .. } = value;
        let layout = Hexadecimal { mantissa, places: 15, exponent: exponent + 60 };
        self.real(conversion, value, layout, sink)
    }

    fn real(
        &self,
        conversion: u8,
        value: LongDouble,
        layout: Hexadecimal,
        sink: &mut impl Sink,
    ) -> Result {
        let exact = || Decimal::from_binary(value.mantissa, value.exponent);
        let precision = self.precision.unwrap_or(6).min(MAX_WIDTH);
        let named = |name: &str| Rendered { digits: name.into(), ..Rendered::default() };
        let mut rendered = match conversion.to_ascii_lowercase() {
            _ if value.is_nan() => named("nan"),
            _ if !value.is_finite() => named("inf"),
            b'a' => self.hexadecimal(layout),
            b'e' => self.scientific(exact(), precision),
            b'g' => self.shortest(exact(), precision.max(1)),
            _ => self.fixed(exact(), precision),
        };
        if conversion.is_ascii_uppercase() {
            rendered.digits.make_ascii_uppercase();
            rendered.exponent.make_ascii_uppercase();
        }
        let radix_prefix: &[u8] = match conversion {
            b'a' if value.is_finite() => b"0x",
            b'A' if value.is_finite() => b"0X",
            _ => b"",
        };
        let number = Number {
            sign: self.sign(value.is_negative),
            radix_prefix,
            leading_zeros: 0,
            digits: &rendered.digits,
            trailing_zeros: rendered.trailing_zeros,
            exponent: rendered.exponent.as_bytes(),
        };
        self.number(&number, self.zero && value.is_finite(), sink)
    }

    fn fixed(&self, exact: Decimal, places: usize) -> Rendered {
        let count = exact.point + places as i64;
        let value = exact.rounded(count);
        let digit = |index| value.digit(index);
        let mut digits: Vec<u8> = ((value.point - 1).min(0)..value.point).map(digit).collect();
        if places > 0 || self.alternate {
            digits.push(b'.');
        }
        digits.extend((value.point..).take(value.fraction_length()).map(digit));
        Rendered { digits, trailing_zeros: places - value.fraction_length(), ..Rendered::default() }
    }

    fn scientific(&self, exact: Decimal, places: usize) -> Rendered {
        let value = exact.rounded(places as i64 + 1);
        let exponent = format!("e{:+03}", value.point - 1);
        Rendered { exponent, ..self.fixed(Decimal { point: 1, ..value }, places) }
    }

    fn shortest(&self, exact: Decimal, precision: usize) -> Rendered {
        let value = exact.rounded(precision as i64);
        let shown = if self.alternate { precision } else { value.digits.len().max(1) };
        if (-3..=precision as i64).contains(&value.point) {
            let places = usize::try_from(shown as i64 - value.point).unwrap_or(0);
            self.fixed(value, places)
        } else {
            self.scientific(value, shown - 1)
        }
    }

    fn hexadecimal(&self, Hexadecimal { mantissa, places, mut exponent }: Hexadecimal) -> Rendered {
        let needed = places.saturating_sub(mantissa.trailing_zeros() as usize / 4);
        let wanted = self.precision.unwrap_or(needed);
        let kept = wanted.min(places);
        let mut rounded = shift_rounding(mantissa.into(), 4 * (places - kept) as u32);
        if rounded >> (4 * kept) > 0xf {
            rounded >>= 4;
            exponent += 4;
        }
        let mut digits = format!("{rounded:00$x}", kept + 1).into_bytes();
        if wanted > 0 || self.alternate {
            digits.insert(1, b'.');
        }
        let exponent = format!("p{:+}", if mantissa == 0 { 0 } else { exponent });
        Rendered { digits, trailing_zeros: wanted - kept, exponent }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn double(directive: &str, value: f64) -> String {
        let (mut rest, mut text) = (directive.as_bytes(), Vec::new());
        let spec = Spec::take(&mut rest, || Ok(0)).expect("no star");
        spec.double(rest[0], value, &mut text).expect("short");
        String::from_utf8(text).expect("ASCII")
    }

    #[test]
    fn doubles_print_as_in_c() {
        assert_eq!(double(".20f", 0.1), "0.10000000000000000555");
        assert_eq!(double(".0f", 2.5), "2");
        assert_eq!(double("+08.2f", -0.001), "-0000.00");
        assert_eq!(double("g", 999_999.5), "1e+06");
        assert_eq!(double("g", 0.0001), "0.0001");
        assert_eq!(double("E", 5e-324), "4.940656E-324");
        assert_eq!(double("a", 1.5), "0x1.8p+0");
        assert_eq!(double(".0a", 1.9), "0x2p+0");
        assert_eq!(double("05f", f64::INFINITY), "  inf");
    }
}
