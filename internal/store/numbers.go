package store

import (
	"strconv"
	"strings"
)

// MaxWeight is the most permits in one value. A script passes them all to one command.
const MaxWeight = 1000

// Numbers are the numbers of a semaphore's permits, counted from 0 and separated by commas.
type Numbers string

// Consecutive returns count of the numbers below limit, from first on and starting over at 0.
func Consecutive(first, count, limit int) Numbers {
	var text []byte
	for i := range count {
		text = strconv.AppendInt(append(text, ','), int64((first+i)%limit), 10)
	}
	return Numbers(text[1:])
}

// Count returns how many numbers there are.
func (n Numbers) Count() int {
	if n == "" {
		return 0
	}
	return strings.Count(string(n), ",") + 1
}

// Below reports whether there are 1 to [MaxWeight] numbers, all well formed, distinct and less than limit.
func (n Numbers) Below(limit int) bool {
	if n.Count() > MaxWeight {
		return false
	}
	seen := map[int]bool{}
	for text := range strings.SplitSeq(string(n), ",") {
		number, err := strconv.Atoi(text)
		if err != nil || number < 0 || number >= limit || text != strconv.Itoa(number) || seen[number] {
			return false
		}
		seen[number] = true
	}
	return true
}
