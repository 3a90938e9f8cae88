// Package actions is the only code that writes to a cluster. Planning is pure: a snapshot goes in,
// and exact steps with their risks come out, or a refusal. A Writer then checks a plan against the
// live cluster, journals and sends each step with a precondition, and follows it until the cluster
// agrees. Nothing here deletes an object.
package actions
