package convert

// Malformed returns the wrongly typed field of a source's provider configuration, if it has one and
// its platform has a converter.
func (c *Converter) Malformed(src Source) (Issue, bool) {
	p := c.providerOf(src)
	if p.text == "" || !c.supports(p.platform) {
		return Issue{}, false
	}
	if _, outcome := c.convertProvider(p); outcome.Spec == "" && len(outcome.Errors) > 0 {
		return outcome.Errors[0], true
	}
	return Issue{}, false
}
