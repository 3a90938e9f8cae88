// Package predict says what the real controllers will do. Rules, readiness and planners ask it and
// keep no copy, so that they cannot disagree.
//
// Its functions are pure, and each names the upstream rule that it mirrors. Where the objects in
// sight do not settle the outcome, the result says so. The stand-in controllers in internal/sim must
// not import it: they are the second opinion that it is tested against.
package predict
