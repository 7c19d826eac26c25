package scrub

// leads holds each byte that can begin something which scrubbing alters, or an escape
// through which a secret is sought. Each sign that scrubbing leaves begins with one too.
var leads = union(&notPlain, &opener, unsplit.leads, lineFeeds.leads, jsonEscapes.leads, urlEscapes.leads)

func union(sets ...*byteSet) (all byteSet) {
	for _, set := range sets {
		for c, member := range set {
			all[c] |= member
		}
	}
	return all
}

// isInert reports whether one scan shows that no step would alter s. That is true
// of most short texts, such as names, ids and small results.
func (r *Rules) isInert(s string) bool {
	return !r.hasTokens && leads.next(s, 0) == len(s) && r.findLiteral(nil, s) == nil
}
