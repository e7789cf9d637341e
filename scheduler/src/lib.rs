//! allot's scheduling rules, as a pure state machine.
