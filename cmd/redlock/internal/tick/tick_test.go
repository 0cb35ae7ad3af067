package tick_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/cmd/redlock/internal/tick"
)

func TestEveryUsualSpellingGivesTheSameMoment(t *testing.T) {
	want, zone := time.Date(2027, 3, 29, 2, 30, 0, 0, time.UTC), time.FixedZone("", -150*60)
	for _, text := range []string{
		"1806287400", "@1806287400", "1806287400.000", " 1806287400\n",
		"2027-03-29T02:30:00Z", "2027-03-29t02:30:00.000z", "2027-03-29T02:30Z", "2027-03-29 02:30:00 UTC",
		"2027-03-29T05:30:00+03:00", "2027-03-29 05:30:00 +0300", "2027-03-29T05:30+03", "2027-03-28T21:30:00,000000000-05:00",
		"2027-03-29 00:00", "2027-03-29",
	} {
		moment, err := tick.Parse(text, zone)
		require.NoError(t, err, text)
		assert.Equal(t, want, moment.UTC(), text)
	}
}

func TestWhatHostsCouldMisreadIsRefused(t *testing.T) {
	for text, complaint := range map[string]string{
		"": "neither", "now": "neither", "02:30": "neither", "-1": "neither", "9999999999": "neither",
		"1806287400000": "neither", "20270329": "neither", "202703290230": "neither", "2027-03-29 02:30 EST": "neither",
		"2027-03-29 02:30": "no offset", "2027-03-29": "no offset",
		"2027-02-30T02:30Z": "no such time", "2027-03-29T25:00Z": "no such time",
	} {
		_, err := tick.Parse(text, nil)
		assert.ErrorContains(t, err, complaint, text)
	}
}
