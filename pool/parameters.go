package pool

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const tlsHint = "give certificates and other TLS settings with pool.WithTLS, or with the command's --tls-ca and --tls-cert"

// tuning lists the settings of go-redis, redis-py, ioredis and StackExchange.Redis that
// mean nothing here, as [plainName] spells them. None may bear on security.
var tuning = strings.Fields(`
	protocol clientname name identitysuffix disableidentity contexttimeoutenabled
	dialtimeout readtimeout writetimeout timeout connecttimeout synctimeout asynctimeout responsetimeout
	sockettimeout socketconnecttimeout socketkeepalive keepalive healthcheckinterval failingtimeoutseconds
	maxretries minretrybackoff maxretrybackoff dialerretries connectretry retryontimeout abortconnect maxredirects
	poolfifo poolsize pooltimeout minidleconns maxidleconns maxactiveconns maxconcurrentdials maxconnections
	connmaxidletime connmaxlifetime connmaxlifetimejitter connmaxlifetimereapinterval idletimeout maxconnage
	readbuffersize writebuffersize pipelineminidleconns pipelinepoolsize pipelinereadbuffersize pipelinewritebuffersize
	readonly replicaonly routebylatency routebylatencytolerance routerandomly usedisconnectedreplicas
	decoderesponses encoding family allowadmin`)

// synonyms gives our name for each parameter that has a meaning, by its [plainName].
var synonyms = map[string]string{
	"db": "db", "database": "db", "defaultdatabase": "db",
	"username": "username", "user": "username", "password": "password",
	"tls": "tls", "ssl": "tls", "sslcertreqs": "ssl_cert_reqs",
	"skipverify": "skip_verify", "insecureskipverify": "skip_verify", "tlsinsecureskipverify": "skip_verify",
	"addr": "addr", "mastername": "master_name",
	"sentinelusername": "sentinel_username", "sentinelpassword": "sentinel_password", "sentineltls": "sentinel_tls",
}

var (
	looksLikeName = regexp.MustCompile(`^[A-Za-z][A-Za-z_.-]{0,39}$`)
	aboutTLS      = regexp.MustCompile(`ssl|tls|cert|verify|secure`)
)

func plainName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// parameters holds those that have a meaning, by our names. Only addr may repeat.
type parameters map[string][]string

func parseQuery(query string) (parameters, error) {
	p := parameters{}
	// An @ may end a password that has a ? in it.
	mayBeSecret := strings.Contains(query, "@")
	previous := ""
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		name, value, _ := strings.Cut(pair, "=")
		unescape := url.QueryUnescape
		if isLogin(name) { // People paste these unescaped, and + is far more common in them than a space.
			unescape = url.PathUnescape
		}
		value, err := unescape(value)
		name, nameErr := url.QueryUnescape(name)
		if err != nil || nameErr != nil || strings.Contains(pair, ";") {
			return nil, errors.New("the address has a malformed query; separate parameters with &, and " + escapeHint)
		}
		if err := p.add(name, value, previous, mayBeSecret); err != nil {
			return nil, err
		}
		previous = name
	}
	return p, nil
}

func isLogin(name string) bool {
	ours := synonyms[plainName(name)]
	return strings.HasSuffix(ours, "password") || strings.HasSuffix(ours, "username")
}

// add names an unknown parameter only if it cannot be part of a password.
func (p parameters) add(name, value, previous string, mayBeSecret bool) error {
	switch ours := synonyms[plainName(name)]; {
	case ours != "" && ours != "addr" && p[ours] != nil:
		return fmt.Errorf("the address gives %s twice", ours)
	case ours != "":
		p[ours] = append(p[ours], value)
	case slices.Contains(tuning, plainName(name)):
		if strings.Contains(value, "=") { // It would hide the next one.
			return fmt.Errorf("the parameter %s runs into the next; separate them with &", name)
		}
	case strings.HasSuffix(plainName(previous), "password"):
		return errors.New("the parameter after the password is unknown; remove it, or if it is part of the password, write a URL and " + escapeHint)
	case mayBeSecret || value == "" || !looksLikeName.MatchString(name):
		return errors.New("the address has an unknown parameter that may be part of a password; remove it, or " + escapeHint)
	case aboutTLS.MatchString(plainName(name)):
		return fmt.Errorf("the parameter %s is not supported; remove it, and %s", name, tlsHint)
	default:
		return fmt.Errorf("the parameter %s is unknown; remove it, or correct it to one of db, username, password, tls, skip_verify, "+
			"addr, master_name, sentinel_username, sentinel_password and sentinel_tls", name)
	}
	return nil
}

// take removes a parameter, so that those left are errors.
func (p parameters) take(name string) string {
	defer delete(p, name)
	return url.Values(p).Get(name)
}

// takeBool leaves the setting as it is if the parameter is absent or empty.
func (p parameters) takeBool(name string, setting *bool) (err error) {
	if text := p.take(name); text != "" {
		if *setting, err = strconv.ParseBool(strings.ToLower(text)); err != nil {
			return fmt.Errorf("%s must be true or false", name)
		}
	}
	return nil
}

// checkAllTaken refuses the parameters of another kind of address.
func (p parameters) checkAllTaken() error {
	for _, name := range [...]string{"master_name", "sentinel_username", "sentinel_password", "sentinel_tls"} {
		if p[name] != nil {
			return fmt.Errorf("%s is for Sentinels, as in redis+sentinel://host:26379?master_name=NAME", name)
		}
	}
	if len(p) > 0 {
		return errors.New("addr names more servers: for a cluster write redis+cluster://host:port?addr=host:port, or rediss+cluster:// with TLS; " +
			"for Sentinels add master_name")
	}
	return nil
}
