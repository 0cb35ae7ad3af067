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
	escapeHint          = "percent-encode any of / ? # % & ; , or space in a password"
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
	// skipVerify says that the address waives the check of certificates.
	skipVerify bool
}

func (t *target) name() string {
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

func parseAddress(address string) (target, error) { return parseFor(address, false) }

// parseFor is told whether the master's password comes from elsewhere.
func parseFor(address string, passwordElsewhere bool) (target, error) {
	u, query, err := parseAnyForm(strings.TrimSpace(address))
	if err != nil {
		return target{}, err
	}
	t := target{network: "tcp"}
	scheme, viaSentinel := strings.CutSuffix(u.Scheme, "+sentinel")
	if !viaSentinel {
		scheme, t.cluster = strings.CutSuffix(scheme, "+cluster")
	}
	t.master.tls = scheme == "rediss" || scheme == "valkeys"
	known := t.master.tls || scheme == "redis" || scheme == "valkey"
	tlsErr := t.readTLS(query)
	db, info := strings.Trim(u.Path, "/"), u.User
	switch {
	case u.Scheme == "unix":
		db, err = "", t.readSocket(u)
	case !known:
		err = errors.New("the address has an unknown scheme; use redis, rediss, valkey, valkeys, unix, redis+sentinel or redis+cluster")
	case t.cluster:
		err = t.addHosts(u.Host, query, defaultPort)
	case viaSentinel:
		err = t.readSentinels(u.Host, nil, query, defaultSentinelPort)
	case query["master_name"] != nil: // This is go-redis's form, whose user info is the Sentinels'.
		info, err = nil, t.readSentinels(u.Host, u.User, query, defaultPort)
	default:
		err = t.addHost(u.Host, defaultPort)
	}
	err = cmp.Or(err, tlsErr, t.master.read(info, query, "", passwordElsewhere), t.readDatabase(db, query.take("db")), query.checkAllTaken())
	if err != nil {
		return target{}, err
	}
	return t, nil
}

func parseAnyForm(address string) (*url.URL, parameters, error) {
	switch {
	case address == "":
		return nil, nil, errors.New("the address is empty")
	case len(address) > maxAddressBytes:
		return nil, nil, fmt.Errorf("the address is longer than %d bytes", maxAddressBytes)
	case commandLine.MatchString(address):
		return parseCommandLine(address)
	case connectionString.MatchString(address):
		return parseConnectionString(address)
	}
	return parseURL(address)
}

func parseURL(address string) (*url.URL, parameters, error) {
	switch {
	case strings.HasPrefix(address, "/"):
		return &url.URL{Scheme: "unix", Path: address}, parameters{}, nil
	case strings.Contains(address, "://"):
	case strings.Contains(address, "@"):
		return nil, nil, errors.New("an address with credentials needs a scheme, as in redis://user:password@host:6379")
	default:
		address = "redis://" + address
	}
	u, err := url.Parse(address)
	switch {
	case strings.HasSuffix(address, "#insecure"):
		return nil, nil, errors.New("in place of #insecure, write ?skip_verify=true")
	case err != nil || u.Opaque != "" || strings.Contains(address, "#") || strings.Contains(u.Path, "@") && u.Host != "":
		return nil, nil, errors.New("the address is not one host:port or URL; put an IPv6 host in brackets, and " + escapeHint)
	}
	query, err := parseQuery(u.RawQuery)
	return u, query, err
}

func (t *target) readTLS(query parameters) error {
	byScheme := t.master.tls
	requirement := strings.TrimPrefix(strings.ToLower(query.take("ssl_cert_reqs")), "cert_")
	t.skipVerify = requirement == "none"
	err := cmp.Or(query.takeBool("tls", &t.master.tls), query.takeBool("skip_verify", &t.skipVerify))
	switch {
	case err != nil:
		return err
	case byScheme && !t.master.tls:
		return errors.New("the scheme asks for TLS and a parameter turns it off; remove ssl or tls, or write redis://")
	case !slices.Contains([]string{"", "none", "optional", "required"}, requirement):
		return errors.New("ssl_cert_reqs must be required or none")
	case requirement != "" && t.skipVerify != (requirement == "none"):
		return errors.New("ssl_cert_reqs and skip_verify disagree; keep one")
	case requirement != "" && !t.master.tls:
		return errors.New("ssl_cert_reqs needs TLS; write rediss://")
	}
	return nil
}

func (t *target) readSocket(u *url.URL) error {
	if u.Host != "" || u.Path == "" || strings.ContainsFunc(u.Path, unicode.IsControl) {
		return errors.New("a Unix socket needs an absolute path, as in unix:///run/redis.sock")
	}
	t.network, t.addresses = "unix", []string{u.Path}
	return nil
}

func (t *target) addHosts(first string, query parameters, fallbackPort string) error {
	defer delete(query, "addr")
	for _, host := range append([]string{first}, query["addr"]...) {
		if err := t.addHost(host, fallbackPort); err != nil {
			return err
		}
	}
	return nil
}

func (t *target) readSentinels(first string, info *url.Userinfo, query parameters, fallbackPort string) error {
	if err := t.addHosts(first, query, fallbackPort); err != nil {
		return err
	}
	t.masterName = query.take("master_name")
	if t.masterName == "" || strings.ContainsFunc(t.masterName, unicode.IsControl) {
		return errors.New("a Sentinel address needs one master_name parameter")
	}
	t.sentinel.tls = t.master.tls
	explicit := url.Values(query).Get("sentinel_tls") != ""
	err := query.takeBool("sentinel_tls", &t.sentinel.tls)
	t.plainSentinels = explicit && !t.sentinel.tls
	return cmp.Or(err, t.sentinel.read(info, query, "sentinel_", false))
}

func (t *target) addHost(hostPort, fallbackPort string) error {
	u := url.URL{Host: hostPort}
	host := u.Hostname()
	if ip, err := netip.ParseAddr(host); err == nil && ip.Is6() == strings.HasPrefix(hostPort, "[") {
		host = ip.String()
	} else if strings.Contains(hostPort, ",") {
		return errors.New("the address must have one host; list independent masters one by one, " +
			"and more servers of a redis+cluster or redis+sentinel URL as addr=host:port")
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
