//! What the user can say to an ask.

/// An approver's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// Allow it for this command.
    Once,
    /// Allow it until the session ends.
    Session,
    /// Allow it in this workspace from now on.
    Always,
    /// Refuse it.
    Reject,
}
