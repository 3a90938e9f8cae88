// Package actions is the only code that writes to a cluster. It never deletes or evicts an object.
//
// Planning is pure: a snapshot goes in, and a [Plan] comes out, with exact steps and their risks, or
// with a refusal. A [Writer] dry-runs the plan on the server. A [Run] then plans each object again
// from its live state, journals each step, sends it with a precondition, and follows it until the
// cluster agrees.
//
// Another module can read a [Plan] and a [Status], and decode the output of --dry-run -o json into a
// [SavedPlan]. It cannot make a plan or a working Writer: both need a snapshot or a store, whose types
// are internal to this module. To write from a program, run the machinetui command.
package actions
