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

    /// Takes every path one edit further. `reach` is given the two neighbours and the diagonal.
    #[inline]
    fn step(&mut self, reach: impl Fn(i32, i32, i32) -> i32) {
        self.widen();
        let slots =
            (self.lowest - self.bounds.0) as usize..=(self.highest - self.bounds.0 + 2) as usize;
        let (reached, mut diagonal, mut index) = (&mut self.reached[slots], self.lowest, 0);
        while let Some([below, current, above]) = reached.get_mut(index..index + 3) {
            *current = reach(*below, *above, diagonal);
            (diagonal, index) = (diagonal + 2, index + 2);
        }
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
        let are_equal = |x: i32, diagonal: i32| {
            let lines = old.get(x as usize).zip(new.get((x - diagonal) as usize));
            lines.is_some_and(|(old, new)| old == new)
        };
        // The parity of a path's length says which of the two steps can complete it.
        let (is_odd, mut cost) = ((width + height) % 2 == 1, 0);
        while is_minimal || cost < self.patience {
            task.check()?;
            self.forward.step(|below, above, diagonal| {
                let mut x = (below + 1).max(above);
                while are_equal(x, diagonal) {
                    x += 1;
                }
                x
            });
            if is_odd && let Some(split) = self.meeting(&self.forward) {
                return Ok(split);
            }
            self.backward.step(|below, above, diagonal| {
                let mut x = below.min(above - 1);
                while are_equal(x - 1, diagonal) {
                    x -= 1;
                }
                x
            });
            if !is_odd && let Some(split) = self.meeting(&self.backward) {
                return Ok(split);
            }
            cost += 1;
        }
        Ok(self.settle(width, height))
    }

    /// Where a forward and a backward path overlap, on the frontier that moved last.
    fn meeting(&self, latest: &Frontier) -> Option<Split> {
        let Self { forward, backward, .. } = self;
        let shared = forward.lowest.max(backward.lowest)..=forward.highest.min(backward.highest);
        let diagonal = shared.rev().step_by(2).find(|&at| backward.get(at) <= forward.get(at))?;
        let x = latest.get(diagonal);
        Some(Split { x, y: x - diagonal, is_cheap: [true, true] })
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
