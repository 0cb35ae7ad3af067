package nodelist

import "regexp"

var (
	userInfo        = regexp.MustCompile(`://([^/?#:]*):?([^/?#]*)@`)
	goRedisSentinel = regexp.MustCompile(`(?i)(^|[\s'"])(redis|valkey)s?://.*[?&]master_?name=`)
	userSetting     = regexp.MustCompile(`(?i)[?&,]user_?(name)?=[^&,]|\s--user\s`)
	passwordSetting = regexp.MustCompile(`(?i)[?&,]password=[^&,]|\s(-a|--pass)\s`)
)

// OwnLogin reports whether an address names a user and a password for its master.
// A lone word before the @ counts as a user.
func OwnLogin(address string) (user, password bool) {
	user, password = userSetting.MatchString(address), passwordSetting.MatchString(address)
	// In go-redis's form of a Sentinel URL, the user info is the Sentinels'.
	if info := userInfo.FindStringSubmatch(address); info != nil && !goRedisSentinel.MatchString(address) {
		return user || info[1] != "", password || info[2] != ""
	}
	return user, password
}
