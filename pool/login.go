package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/goredlock/go-redlock/internal/transport"
)

type login struct {
	user, password string
	db             int
	tls            bool
}

// read takes a login from the user info, and from the parameters with this prefix.
// A lone word before the @ is the password, as for redis-cli, unless that is given elsewhere.
func (l *login) read(info *url.Userinfo, query parameters, prefix string, passwordElsewhere bool) error {
	user, password := query.take(prefix+"username"), query.take(prefix+"password")
	var hasColon bool
	l.user = info.Username()
	if l.password, hasColon = info.Password(); !hasColon && password == "" && !passwordElsewhere {
		l.user, l.password = "", l.user
	}
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	if differ(l.user, user) || differ(l.password, password) {
		return fmt.Errorf("the address has one login before the @ and another in %susername or %[1]spassword; keep one "+
			"(the Sentinels' own goes in sentinel_username and sentinel_password of a redis+sentinel URL)", prefix)
	}
	if l.user, l.password = cmp.Or(l.user, user), cmp.Or(l.password, password); passwordElsewhere {
		return nil
	}
	return l.check()
}

// check refuses what redigo would quietly run as the default user.
func (l *login) check() error {
	if l.user != "" && l.password == "" {
		return errors.New("the address has a user but no password")
	}
	return nil
}

// A loginSource returns the login to use now.
type loginSource func(context.Context) (login, error)

func (l *login) always(context.Context) (login, error) { return *l, nil }

func (t settings) logins(inURL login) loginSource {
	if t.credentials == nil {
		return inURL.always
	}
	return func(ctx context.Context) (login, error) {
		user, password, err := t.credentials(ctx)
		if err != nil {
			return login{}, fmt.Errorf("getting the credentials: %w", err)
		}
		l := inURL
		if l.user, l.password = cmp.Or(user, l.user), password; l.check() != nil {
			return login{}, errors.New("the credentials have a user but no password")
		}
		return l, nil
	}
}

// auth returns the arguments of AUTH, or nil if there is no password.
func (l *login) auth() []any {
	switch {
	case l.user != "":
		return []any{l.user, l.password}
	case l.password != "":
		return []any{l.password}
	}
	return nil
}

// command is a [transport.Login].
func (s loginSource) command(ctx context.Context) (*transport.Command, error) {
	l, err := s(ctx)
	if err != nil || l.auth() == nil {
		return nil, err
	}
	return &transport.Command{Name: "AUTH", Args: l.auth()}, nil
}

func (s loginSource) perform(ctx context.Context, conn transport.Wire) error {
	l, err := s(ctx)
	if err == nil && l.auth() != nil {
		err = conn.ExpectOK(ctx, "AUTH", l.auth()...)
	}
	if err == nil && l.db != 0 {
		err = conn.ExpectOK(ctx, "SELECT", l.db)
	}
	return err
}
