package hdfs

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"mrfs/store"
)

var _ store.Delegator = (*Store)(nil)

// Delegate implements [store.Delegator]. It has each Kerberos cluster that the
// store has used issue a delegation token, in a file that Hadoop's client reads too.
func (s *Store) Delegate(dir string) (env []string, revoke func(), err error) {
	s.mu.Lock()
	clusters := slices.Collect(maps.Values(s.clusters))
	s.mu.Unlock()
	if len(clusters) == 0 {
		return nil, func() {}, nil
	}
	ctx, stop := context.WithCancel(context.Background())
	var keepers sync.WaitGroup
	revoke = func() {
		stop()
		keepers.Wait()
	}
	var issued []*gohdfs.Token
	for _, cl := range clusters {
		token, err := cl.issueToken()
		if err != nil {
			revoke()
			return nil, nil, err
		}
		if token != nil {
			issued = append(issued, token)
			keepers.Go(func() { cl.keepToken(ctx, token) })
		}
	}
	// Only a ticket gets a new token. Those that this process was given are passed on, and stay their owner's to renew.
	given, err := givenTokens()
	if len(issued) == 0 && len(given) == 0 {
		return nil, revoke, nil
	}
	file := filepath.Join(dir, "tokens")
	if err == nil {
		err = os.WriteFile(file, tokenFile(slices.Concat(given, issued)), 0o600)
	}
	if err != nil {
		revoke()
		return nil, nil, err
	}
	return []string{tokenVariable + "=" + file}, revoke, nil
}

// issueToken returns nil unless this process has logged in with a ticket.
func (cl *cluster) issueToken() (token *gohdfs.Token, err error) {
	err = cl.retry(func(c *client) (err error) {
		if c.principal == "" {
			return nil
		}
		if token, err = c.GetDelegationToken(c.principal); err == nil {
			token.Service = c.conf.tokenServices(cl.authority)[0]
		}
		return err
	})
	return token, cl.explain("get a delegation token for the nodes from", scheme+cl.authority, err)
}

// keepToken renews a token halfway to each expiry, and cancels it once ctx ends.
func (cl *cluster) keepToken(ctx context.Context, token *gohdfs.Token) {
	for ctx.Err() == nil {
		wait := time.Minute // after a failure, which the nodes report if it lasts
		_ = cl.try(&cl.links[0], func(c *client) error {
			expiry, err := c.RenewDelegationToken(token)
			if err == nil {
				wait = min(max(time.Until(expiry)/2, time.Second), time.Hour)
			}
			return err
		})
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
	// If this fails, the token runs out by itself.
	_ = cl.try(&cl.links[0], func(c *client) error { return c.CancelDelegationToken(token) })
}
