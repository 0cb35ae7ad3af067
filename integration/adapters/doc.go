// Package adapters tests the adapters on real servers, with recent versions of what
// they adapt. Their own modules test the oldest. It is a module of its own so that
// its requirements raise no user's.
package adapters
