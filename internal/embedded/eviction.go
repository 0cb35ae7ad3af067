package embedded

// Flush acts as FLUSHALL: the keys go, while the server and its connections stay.
func (n *Node) Flush() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.store.restore(Snapshot{})
}

// SetEvictionPolicy makes INFO show a memory limit with this policy, across restarts.
// An empty one, or noeviction, shows no limit. Only [Node.Evict] evicts.
func (n *Node) SetEvictionPolicy(policy string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.evictionPolicy = policy
}

// Evict removes the keys of database 0 that choose picks. volatile says that a key has an expiry.
func (n *Node) Evict(choose func(key string, volatile bool) bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	db := n.store.data.DB(0)
	for _, key := range db.Keys() {
		if choose(key, db.TTL(key) > 0) {
			db.Del(key)
		}
	}
}
