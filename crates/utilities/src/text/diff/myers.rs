//! The linear-space search of Myers, "An O(ND) Difference Algorithm and Its Variations" (1986).
//!
//! A point `(x, y)` has used `x` old lines and `y` new ones, and lies on the diagonal `x - y`.

use belay_gate::{Stop, Task};

use super::prune::rough_root;

/// For each old line whether it is deleted, and for each new line whether it is inserted.
///
/// Unless `is_minimal`, a search that grows too long settles for the best point that it has seen.
pub(super) fn edits(
    old: &[u32],
    new: &[u32],
    is_minimal: bool,
    task: &Task,
) -> Result<[Vec<bool>; 2], Stop> {
    let diagonals = old.len() + new.len() + 3;
    let mut search = Search {
        forward: Frontier::new(diagonals, UNREACHED_FORWARD),
        backward: Frontier::new(diagonals, UNREACHED_BACKWARD),
        patience: (2 * rough_root(diagonals)).max(4096),
    };
    let mut edits = [vec![false; old.len()], vec![false; new.len()]];
    let mut pending = vec![([0..old.len(), 0..new.len()], is_minimal)];
    while let Some(([xs, ys], is_minimal)) = pending.pop() {
        let leading = common_start(&old[xs.clone()], &new[ys.clone()]);
        let (x, y) = (xs.start + leading, ys.start + leading);
        let trailing = common_end(&old[x..xs.end], &new[y..ys.end]);
        let (xs, ys) = (x..xs.end - trailing, y..ys.end - trailing);
        if xs.is_empty() || ys.is_empty() {
            edits[0][xs].fill(true);
            edits[1][ys].fill(true);
            continue;
        }
        let split = search.split(&old[xs.clone()], &new[ys.clone()], is_minimal, task)?;
        let (x, y) = (x + split.x as usize, y + split.y as usize);
        pending.push(([xs.start..x, ys.start..y], split.is_cheap[0]));
        pending.push(([x..xs.end, y..ys.end], split.is_cheap[1]));
    }
    Ok(edits)
}

#[inline]
fn common_start(old: &[u32], new: &[u32]) -> usize {
    old.iter().zip(new).take_while(|(a, b)| a == b).count()
}

#[inline]
fn common_end(old: &[u32], new: &[u32]) -> usize {
    old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count()
}

const UNREACHED_FORWARD: i32 = -1;
const UNREACHED_BACKWARD: i32 = i32::MAX;

/// The furthest `x` that the paths from one corner have reached on each diagonal.
struct Frontier {
    reached: Vec<i32>,
    unreached: i32,
    /// The diagonals that exist.
    bounds: (i32, i32),
    /// The diagonals that have been reached, of which every second one is current.
    lowest: i32,
    highest: i32,
}

impl Frontier {
    fn new(diagonals: usize, unreached: i32) -> Self {
        Self { reached: vec![0; diagonals], unreached, bounds: (0, 0), lowest: 0, highest: 0 }
    }

    fn start(&mut self, bounds: (i32, i32), diagonal: i32, x: i32) {
        (self.bounds, self.lowest, self.highest) = (bounds, diagonal, diagonal);
        self.set(diagonal, x);
    }

    #[inline]
    fn get(&self, diagonal: i32) -> i32 {
        self.reached[(diagonal - self.bounds.0 + 1) as usize]
    }

    #[inline]
    fn set(&mut self, diagonal: i32, x: i32) {
        self.reached[(diagonal - self.bounds.0 + 1) as usize] = x;
    }

    #[inline]
    fn covers(&self, diagonal: i32) -> bool {
        (self.lowest..=self.highest).contains(&diagonal)
    }

    /// Makes room for one more edit.
    fn widen(&mut self) {
        if self.lowest > self.bounds.0 {
            self.set(self.lowest - 2, self.unreached);
        }
        if self.highest < self.bounds.1 {
            self.set(self.highest + 2, self.unreached);
        }
        self.lowest += if self.lowest > self.bounds.0 { -1 } else { 1 };
        self.highest += if self.highest < self.bounds.1 { 1 } else { -1 };
    }

    /// The current diagonals, from the highest. The order decides between equally short paths.
    fn diagonals(&self) -> impl Iterator<Item = i32> + use<> {
        let highest = self.highest;
        (0..(highest - self.lowest) / 2 + 1).map(move |step| highest - 2 * step)
    }
}

struct Search {
    forward: Frontier,
    backward: Frontier,
    /// How many edits from each corner are tried before settling.
    patience: usize,
}

struct Split {
    x: i32,
    y: i32,
    /// Whether the part before the point, and the part after, is known to need few edits.
    is_cheap: [bool; 2],
}

impl Search {
    /// A point halfway along a shortest path.
    fn split(
        &mut self,
        old: &[u32],
        new: &[u32],
        is_minimal: bool,
        task: &Task,
    ) -> Result<Split, Stop> {
        let (width, height) = (old.len() as i32, new.len() as i32);
        self.forward.start((-height, width), 0, 0);
        self.backward.start((-height, width), width - height, width);
        let mut cost = 0;
        while is_minimal || cost < self.patience {
            task.check()?;
            if let Some((x, y)) = self.advance(old, new).or_else(|| self.retreat(old, new)) {
                return Ok(Split { x, y, is_cheap: [true, true] });
            }
            cost += 1;
        }
        Ok(self.settle(width, height))
    }

    /// Takes the forward paths one edit further, and gives the point where one meets a backward one.
    fn advance(&mut self, old: &[u32], new: &[u32]) -> Option<(i32, i32)> {
        let Self { forward, backward, .. } = self;
        let may_meet = (old.len() + new.len()) % 2 == 1;
        forward.widen();
        for diagonal in forward.diagonals() {
            let mut x = (forward.get(diagonal - 1) + 1).max(forward.get(diagonal + 1));
            if let (Some(old), Some(new)) =
                (old.get(x as usize..), new.get((x - diagonal) as usize..))
            {
                x += common_start(old, new) as i32;
            }
            forward.set(diagonal, x);
            if may_meet && backward.covers(diagonal) && backward.get(diagonal) <= x {
                return Some((x, x - diagonal));
            }
        }
        None
    }

    /// The mirror of [`Search::advance`].
    fn retreat(&mut self, old: &[u32], new: &[u32]) -> Option<(i32, i32)> {
        let Self { forward, backward, .. } = self;
        let may_meet = (old.len() + new.len()).is_multiple_of(2);
        backward.widen();
        for diagonal in backward.diagonals() {
            let mut x = backward.get(diagonal - 1).min(backward.get(diagonal + 1) - 1);
            if let (Some(old), Some(new)) =
                (old.get(..x as usize), new.get(..(x - diagonal) as usize))
            {
                x -= common_end(old, new) as i32;
            }
            backward.set(diagonal, x);
            if may_meet && forward.covers(diagonal) && x <= forward.get(diagonal) {
                return Some((x, x - diagonal));
            }
        }
        None
    }

    /// The point that is furthest from the corner that it was reached from.
    fn settle(&self, width: i32, height: i32) -> Split {
        let ahead = self.forward.diagonals().map(|diagonal| {
            let x = self.forward.get(diagonal).min(width).min(height + diagonal);
            (x, x - diagonal)
        });
        let behind = self.backward.diagonals().map(|diagonal| {
            let x = self.backward.get(diagonal).max(0).max(diagonal);
            (x, x - diagonal)
        });
        let ahead = ahead.min_by_key(|(x, y)| -(x + y)).unwrap_or((0, 0));
        let behind = behind.min_by_key(|(x, y)| x + y).unwrap_or((width, height));
        let is_ahead = ahead.0 + ahead.1 > (width - behind.0) + (height - behind.1);
        let (x, y) = if is_ahead { ahead } else { behind };
        Split { x, y, is_cheap: [is_ahead, !is_ahead] }
    }
}
