package quorum

import (
	"context"
	"iter"
	"slices"

	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/transport"
)

// Scan yields, a page at a time, the keys of one node that start and end so. Some may come
// twice, and some may have been evicted. It stops after an error.
func (g *Group) Scan(ctx context.Context, node int, start, end string) iter.Seq2[[]string, error] {
	n := g.nodes[node]
	pattern := store.PrefixPattern(n.link.NodeKey(start)) + end
	return func(yield func([]string, error) bool) {
		scan := func(command func(cursor string) *transport.Command, stride int) bool {
			for cursor := "0"; ; {
				page, next, err := store.ReadPage(n.link.Do(ctx, command(cursor)))
				var keys []string
				for fields := range slices.Chunk(page, stride) {
					keys = append(keys, n.link.ClientKey(fields[0]))
				}
				if !yield(keys, err) || err != nil {
					return false
				}
				if cursor = next; cursor == "0" {
					return true
				}
			}
		}
		if scan(func(cursor string) *transport.Command { return store.Scan(pattern, cursor) }, 1) && n.state().Evicting() {
			scan(func(cursor string) *transport.Command { return store.ScanTable(g.config.Prefix, pattern, cursor) }, 2)
		}
	}
}
