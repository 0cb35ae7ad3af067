package proxy

import "bytes"

// Hide overwrites text in later replies with as many x's, so that a server seems
// not to report something. It misses a text that is split between two reads.
func (p *Proxy) Hide(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hidden = append(p.hidden, []byte(text))
}

func (p *Proxy) hide(replies []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, text := range p.hidden {
		copy(replies, bytes.ReplaceAll(replies, text, bytes.Repeat([]byte("x"), len(text))))
	}
}
