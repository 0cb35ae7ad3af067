package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/goredlock/go-redlock/internal/transport"
)

// A loginSource returns the login to use now.
type loginSource func(context.Context) (login, error)

func (l login) always(context.Context) (login, error) { return l, nil }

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
func (l login) auth() []any {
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
