//! Exact decimal numbers, which every binary fraction is.

/// `0.DIGITS × 10^point`, with no zero at either end of the digits. Zero has none.
#[derive(Clone, Debug, Default)]
pub(super) struct Decimal {
    pub digits: Vec<u8>,
    pub point: i64,
}

const LIMB: u64 = 1_000_000_000;
const LIMB_DIGITS: usize = 9;

impl Decimal {
    pub fn new(mut digits: Vec<u8>, point: i64) -> Self {
        let leading = digits.iter().take_while(|&&digit| digit == b'0').count();
        digits.drain(..leading);
        while digits.pop_if(|digit| *digit == b'0').is_some() {}
        let point = if digits.is_empty() { 1 } else { point - leading as i64 };
        Self { digits, point }
    }

    /// Exactly `mantissa × 2^exponent`.
    pub fn from_binary(mantissa: u64, exponent: i64) -> Self {
        let spare = if mantissa == 0 { 0 } else { mantissa.trailing_zeros() };
        let digits = (mantissa >> spare).to_string().into_bytes();
        let point = digits.len() as i64;
        Self::new(digits, point).times_power_of_two(exponent + i64::from(spare))
    }

    /// Halving is multiplying by five and moving the point, so no division is needed.
    pub fn times_power_of_two(self, power: i64) -> Self {
        if power == 0 || self.digits.is_empty() {
            return self;
        }
        let value = |chunk: &[u8]| chunk.iter().fold(0, |sum, d| sum * 10 + u64::from(d - b'0'));
        let mut limbs: Vec<u64> = self.digits.rchunks(LIMB_DIGITS).map(value).collect();
        let (base, most_at_once): (u64, u64) = if power > 0 { (2, 32) } else { (5, 14) };
        let mut left = power.unsigned_abs();
        while left > 0 {
            let step = left.min(most_at_once);
            multiply(&mut limbs, base.pow(step as u32));
            left -= step;
        }
        let mut digits = vec![b'0'; limbs.len() * LIMB_DIGITS];
        for (chunk, mut limb) in digits.rchunks_mut(LIMB_DIGITS).zip(limbs) {
            for digit in chunk.iter_mut().rev() {
                *digit += (limb % 10) as u8;
                limb /= 10;
            }
        }
        let growth = digits.len() as i64 - self.digits.len() as i64;
        Self::new(digits, self.point + growth + power.min(0))
    }

    /// Rounds to the first `count` digits, a tie going to the even one.
    pub fn rounded(mut self, count: i64) -> Self {
        let Ok(count) = usize::try_from(count) else { return Self::new(Vec::new(), 1) };
        let is_odd = count > 0 && self.digit(count as i64 - 1) % 2 == 1;
        let goes_up = match self.digits.get(count..) {
            None | Some([]) => return self,
            Some([b'5']) => is_odd,
            Some([first, ..]) => *first >= b'5',
        };
        self.digits.truncate(count);
        if goes_up {
            while self.digits.pop_if(|digit| *digit == b'9').is_some() {}
            match self.digits.last_mut() {
                Some(last) => *last += 1,
                None => return Self::new(vec![b'1'], self.point + 1),
            }
        }
        Self::new(self.digits, self.point)
    }

    /// The digit at `index`, which is zero beyond either end.
    pub fn digit(&self, index: i64) -> u8 {
        usize::try_from(index).ok().and_then(|at| self.digits.get(at).copied()).unwrap_or(b'0')
    }

    /// How many digits stand after the point.
    pub fn fraction_length(&self) -> usize {
        usize::try_from(self.digits.len() as i64 - self.point).unwrap_or(0)
    }

    /// The part before the point, which must fit.
    pub fn whole_part(&self) -> u128 {
        (0..self.point).fold(0, |sum, index| sum * 10 + u128::from(self.digit(index) - b'0'))
    }
}

fn multiply(limbs: &mut Vec<u64>, factor: u64) {
    let mut carry = 0;
    for limb in limbs.iter_mut() {
        let product = *limb * factor + carry;
        (*limb, carry) = (product % LIMB, product / LIMB);
    }
    while carry > 0 {
        limbs.push(carry % LIMB);
        carry /= LIMB;
    }
}
