// Package servers starts real Redis servers for tests and benchmarks, and
// kills, pauses and restarts them. It needs a Unix-like host.
//
//	fleet := servers.NewFleet(t, 5)
//	client, err := redlock.Open(fleet.URLs())
//	...
//	require.NoError(t, fleet[0].Kill())
//
// The New functions take a [testing.TB], and clean up when the test ends.
// Programs call [Start], [StartFleet], [StartSentinelGroup], [StartCluster] or
// [Reserve], and then Close. Whatever still runs when the program ends, however
// it ends, is removed.
//
// The environment says how servers run:
//
//	REDLOCK_BACKEND       "process" or "docker". Unset: process if there is a
//	                      redis-server, else docker.
//	REDLOCK_REDIS_SERVER  The binary. Unset: redis-server on the PATH.
//	REDLOCK_IMAGE         The image. Unset: the official one or, where that
//	                      cannot be pulled, one made from the local binary.
package servers
