// Package tick reads the moment for which a job was scheduled.
package tick

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

var (
	// Ten digits reach the year 2286. More are milliseconds, or a date without its dashes.
	unixSeconds = regexp.MustCompile(`^@?(\d{9,10}(?:\.\d+)?)$`)
	dateAndTime = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:[.,]\d+)?)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?$`)

	errNoZone = errors.New("it has no offset, so hosts could read it differently; end it with Z or one such as +02:00, or give --time-zone")
)

// Parse takes Unix seconds, or RFC 3339 and the looser forms that date(1) prints.
// A time without an offset is read in zone, and refused if that is nil.
func Parse(text string, zone *time.Location) (time.Time, error) {
	plain := strings.ToUpper(strings.TrimSpace(text))
	if match := unixSeconds.FindStringSubmatch(plain); match != nil {
		if since, err := time.ParseDuration(match[1] + "s"); err == nil {
			return time.Unix(0, 0).Add(since), nil
		}
	}
	match := dateAndTime.FindStringSubmatch(plain)
	if match == nil {
		return time.Time{}, fmt.Errorf("%q is neither RFC 3339, such as 2027-03-29T02:30:00Z, nor Unix seconds, such as 1806287400", text)
	}
	layout, offset := time.DateTime, strings.ReplaceAll(match[4], ":", "")
	switch {
	case offset == "Z" || offset == "UTC":
		zone, offset = time.UTC, ""
	case offset != "":
		zone, layout = time.UTC, layout+"-0700"[:len(offset)]
	case zone == nil:
		return time.Time{}, errNoZone
	}
	moment, err := time.ParseInLocation(layout, match[1]+" "+cmp.Or(match[2], "00:00")+cmp.Or(match[3], ":00")+offset, zone)
	if err != nil {
		return time.Time{}, fmt.Errorf("there is no such time as %q", text)
	}
	return moment, nil
}
