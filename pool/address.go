package pool

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	maxAddressBytes     = 64 << 10
	defaultPort         = "6379"
	defaultSentinelPort = "26379"
	escapeHint          = "percent-encode any of / ? # % , or space in a password"
)

// A target is a parsed address.
type target struct {
	network string
	// addresses has the master's one address, or those of its Sentinels.
	addresses        []string
	masterName       string
	master, sentinel login
	plainSentinels   bool
	// cluster says that the addresses are of some servers of a cluster.
	cluster bool
}

type login struct {
	user, password string
	db             int
	tls            bool
}

func (t target) name() string {
	name := t.addresses[0]
	if t.masterName != "" {
		name = t.masterName + "@" + slices.Min(t.addresses)
	}
	if t.cluster {
		name = "cluster@" + slices.Min(t.addresses)
	}
	if t.master.db != 0 {
		name += "/" + strconv.Itoa(t.master.db)
	}
	return name
}

func parseAddress(address string) (target, error) {
	u, err := parseURL(strings.TrimSpace(address))
	if err != nil {
		return target{}, err
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return target{}, errors.New("the address has a malformed query; " + escapeHint)
	}
	t := target{network: "tcp"}
	t.master.user, t.master.password = credentials(u.User)
	scheme, viaSentinel := strings.CutSuffix(u.Scheme, "+sentinel")
	if !viaSentinel {
		scheme, t.cluster = strings.CutSuffix(scheme, "+cluster")
	}
	t.master.tls = scheme == "rediss" || scheme == "valkeys"
	db := strings.Trim(u.Path, "/")
	switch {
	case u.Scheme == "unix":
		db, err = "", t.readSocket(u)
	case !t.master.tls && scheme != "redis" && scheme != "valkey":
		err = errors.New("the address has an unknown scheme; use redis, rediss, valkey, valkeys, unix or redis+sentinel")
	case t.cluster:
		err = t.addHosts(u.Host, query, defaultPort)
	case viaSentinel:
		err = t.readSentinels(u.Host, query)
	default:
		err = t.addHost(u.Host, defaultPort)
	}
	if err = cmp.Or(err, t.readDatabase(db, take(query, "db"))); err != nil {
		return target{}, err
	}
	if len(query) > 0 {
		return target{}, errors.New("the address has an unknown or repeated parameter; it takes db, " +
			"and with redis+sentinel also master_name, addr, sentinel_username, sentinel_password and sentinel_tls")
	}
	return t, cmp.Or(t.master.check(), t.sentinel.check())
}

func parseURL(address string) (*url.URL, error) {
	switch {
	case address == "":
		return nil, errors.New("the address is empty")
	case len(address) > maxAddressBytes:
		return nil, fmt.Errorf("the address is longer than %d bytes", maxAddressBytes)
	case strings.HasPrefix(address, "/"):
		return &url.URL{Scheme: "unix", Path: address}, nil
	case strings.Contains(address, "://"):
	case strings.Contains(address, "@"):
		return nil, errors.New("an address with credentials needs a scheme, as in redis://user:password@host:6379")
	default:
		address = "redis://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Opaque != "" || strings.Contains(address, "#") || strings.Contains(u.Path, "@") && u.Host != "" {
		return nil, errors.New("the address is not one host:port or URL; put an IPv6 host in brackets, and " + escapeHint)
	}
	return u, nil
}

// credentials reads "secret@host" as a password, as redis-cli does.
func credentials(info *url.Userinfo) (user, password string) {
	if password, ok := info.Password(); ok {
		return info.Username(), password
	}
	return "", info.Username()
}

// check refuses what redigo would quietly run as the default user.
func (l login) check() error {
	if l.user != "" && l.password == "" {
		return errors.New("the address has a user but no password")
	}
	return nil
}

// take removes a parameter that was given once, so that those left are errors.
func take(query url.Values, key string) string {
	if len(query[key]) != 1 {
		return ""
	}
	defer query.Del(key)
	return query.Get(key)
}

func (t *target) readSocket(u *url.URL) error {
	if u.Host != "" || u.Path == "" || strings.ContainsFunc(u.Path, unicode.IsControl) {
		return errors.New("a Unix socket needs an absolute path, as in unix:///run/redis.sock")
	}
	t.network, t.addresses = "unix", []string{u.Path}
	return nil
}

func (t *target) addHosts(first string, query url.Values, fallbackPort string) error {
	defer query.Del("addr")
	for _, host := range append([]string{first}, query["addr"]...) {
		if err := t.addHost(host, fallbackPort); err != nil {
			return err
		}
	}
	return nil
}

func (t *target) readSentinels(first string, query url.Values) error {
	if err := t.addHosts(first, query, defaultSentinelPort); err != nil {
		return err
	}
	t.masterName = take(query, "master_name")
	if t.masterName == "" || strings.ContainsFunc(t.masterName, unicode.IsControl) {
		return errors.New("a Sentinel address needs one master_name parameter")
	}
	t.sentinel = login{user: take(query, "sentinel_username"), password: take(query, "sentinel_password"), tls: t.master.tls}
	if setting := take(query, "sentinel_tls"); setting != "" {
		useTLS, err := strconv.ParseBool(setting)
		if err != nil {
			return errors.New("sentinel_tls must be true or false")
		}
		t.sentinel.tls, t.plainSentinels = useTLS, !useTLS
	}
	return nil
}

func (t *target) addHost(hostPort, fallbackPort string) error {
	u := url.URL{Host: hostPort}
	host := u.Hostname()
	if ip, err := netip.ParseAddr(host); err == nil && ip.Is6() == strings.HasPrefix(hostPort, "[") {
		host = ip.String()
	} else if host = strings.ToLower(host); host == "" || strings.ContainsFunc(host, notInHostName) {
		return errors.New("the address needs one host name or IP address; put an IPv6 host in brackets")
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), fallbackPort), 10, 16)
	if err != nil || port == 0 {
		return errors.New("the port must be a number from 1 to 65535")
	}
	if address := net.JoinHostPort(host, strconv.FormatUint(port, 10)); !slices.Contains(t.addresses, address) {
		t.addresses = append(t.addresses, address)
	}
	return nil
}

func notInHostName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
}

func (t *target) readDatabase(inPath, inQuery string) error {
	if inPath != "" && inQuery != "" {
		return errors.New("the address names its database twice")
	}
	db, err := strconv.ParseUint(cmp.Or(inPath, inQuery, "0"), 10, 31)
	if err != nil {
		return errors.New("the database must be a whole number from 0")
	}
	if t.master.db = int(db); t.cluster && db != 0 {
		return errors.New("a cluster has only database 0")
	}
	return nil
}
