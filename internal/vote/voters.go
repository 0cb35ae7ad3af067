package vote

// Voters says which sets of nodes win a vote. No other code does quorum arithmetic.
type Voters struct{ size int }

// Majority returns the voters of a list of size nodes, however many of them can vote now.
func Majority(size int) Voters { return Voters{size: size} }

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
func (v Voters) Spare(nodes Set) int { return nodes.Len() - v.Quorum() }
