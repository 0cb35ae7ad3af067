package vote

// Voters says which sets of nodes win a vote. No other code does quorum arithmetic.
type Voters struct {
	size int
	// overlap is nil, or the first of the other lists that a vote must meet.
	overlap *overlap
}

// An overlap is the nodes that are shared with another list, and how many of them must say yes.
type overlap struct {
	shared Set
	need   int
	next   *overlap
}

// Majority returns the voters of a list of size nodes, however many of them can vote now.
func Majority(size int) Voters { return Voters{size: size} }

// Joint returns voters that also need yeses from the nodes shared with another list of
// this size, so that two votes which both follow this rule meet. It reports whether
// they also meet every plain majority of that list.
func (v Voters) Joint(shared Set, size int) (joint Voters, meetsAny bool) {
	need := min(shared.Len(), Majority(min(v.size, size)).Quorum())
	v.overlap = &overlap{shared: shared, need: need, next: v.overlap}
	return v, 2*need >= size
}

// Size returns the number of nodes.
func (v Voters) Size() int { return v.size }

// All returns the set of every node.
func (v Voters) All() Set { return All(v.size) }

// Quorum returns the least number of nodes that two votes cannot both have.
func (v Voters) Quorum() int { return v.size/2 + 1 }

// Wins reports whether yeses from these nodes win a vote.
func (v Voters) Wins(nodes Set) bool { return v.Spare(nodes) >= 0 }

// Blocks reports whether no vote can be won without these nodes.
func (v Voters) Blocks(nodes Set) bool { return !v.Wins(v.All() &^ nodes) }

// Spare returns how many of these nodes may fail, with the rest still winning. It
// is negative if they do not win.
func (v Voters) Spare(nodes Set) int {
	spare := nodes.Len() - v.Quorum()
	for o := v.overlap; o != nil; o = o.next {
		spare = min(spare, (nodes&o.shared).Len()-o.need)
	}
	return spare
}
