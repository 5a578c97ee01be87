package s3

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/singleflight"

	"mrfs/store"
)

// A lock is an object with its holder's mark. The holder writes it again every
// few seconds, with new bytes and so a new ETag. Another job may take it once it
// is older than the lease, by the server's clock alone. Every write is
// conditional, so of a renewal and a takeover only one succeeds.
type lock struct {
	store *Store
	loc   string
	mark  string
	stop  context.CancelFunc
	ended chan struct{}
	// Checks at the same moment share one request.
	checks singleflight.Group
}

var errLockLost = because(errRefused, "this job's lock was removed, or taken by another job after it went unrenewed")

// Lock implements [store.Store]. A dead process holds its locks for 45 s. It
// refuses a server on which locks would not hold.
func (s *Store) Lock(loc string) (store.Lock, error) {
	l := &lock{store: s.uncancelled(), loc: loc, mark: rand.Text(), ended: make(chan struct{})}
	err := s.call("lock", loc, l.take)
	if err == nil {
		if err = s.call("lock", loc, l.probe); err != nil {
			_ = l.store.Remove(loc) // or its lease runs out
		}
	}
	if errors.Is(err, errors.ErrUnsupported) {
		err = pathError("lock", loc, because(errors.ErrUnsupported,
			"this server does not honour conditional writes (If-None-Match and If-Match), so no commit on it is safe; upgrade it, or write elsewhere"))
	}
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(l.store.ctx)
	l.stop = stop
	go l.keep(ctx)
	return l, nil
}

// write stores the lock, if the conditions in query hold.
func (l *lock) write(r request, query s3.PutObjectInput) (written bool, err error) {
	query.Metadata = marked(l.mark)
	err = r.put(query, []byte(rand.Text()+"\n"))
	if code := replyOf(err).code; code == "PreconditionFailed" || code == "NoSuchKey" {
		return false, nil
	}
	return err == nil, err
}

func (l *lock) take(r request) error {
	if written, err := l.write(r, s3.PutObjectInput{IfNoneMatch: new("*")}); written || err != nil {
		return err
	}
	head, err := r.head()
	switch {
	case replyOf(err).code == "NotFound":
		return errAgain // its holder has just released it
	case err != nil || head.Metadata[markName] == l.mark:
		return err
	}
	now, dated := middleware.GetServerTime(head.ResultMetadata)
	if !dated {
		now = time.Now()
	}
	lease := l.store.limits.lease
	if aws.ToInt64(head.ContentLength) > 0 && head.LastModified != nil && now.Sub(*head.LastModified) < lease {
		return because(store.ErrLocked, "%v (on S3 a dead job's lock lasts %v)", store.ErrLocked, lease)
	}
	if written, err := l.write(r, s3.PutObjectInput{IfMatch: head.ETag}); written || err != nil {
		return err
	}
	return errAgain // to see who was quicker
}

// probe makes two writes that must fail. Some servers ignore the conditions.
func (l *lock) probe(r request) error {
	for _, query := range []s3.PutObjectInput{{IfNoneMatch: new("*")}, {IfMatch: new(`"00000000000000000000000000000000"`)}} {
		written, err := l.write(r, query)
		if written {
			return because(errors.ErrUnsupported, "a condition was ignored")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keep renews the lock until ctx ends. After a failure it goes on, and leaves it to Check to tell.
func (l *lock) keep(ctx context.Context) {
	defer close(l.ended)
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(l.store.limits.renewal):
			// Not under ctx: a write that was cut short could still arrive after the release.
			_ = l.store.call("renew", l.loc, func(r request) error { return l.check(r, 0) })
		}
	}
}

// Check also renews a lock that is getting old, so that most of a lease lies ahead when it succeeds.
func (l *lock) Check() error {
	_, err, _ := l.checks.Do("", func() (any, error) {
		return nil, l.store.call("lock", l.loc, func(r request) error { return l.check(r, 2*l.store.limits.renewal) })
	})
	return err
}

// check looks before it writes, since MinIO takes If-Match to hold for a missing object.
func (l *lock) check(r request, maxAge time.Duration) error {
	head, err := r.head()
	switch {
	case replyOf(err).code == "NotFound", err == nil && head.Metadata[markName] != l.mark:
		return errLockLost
	case err != nil:
		return err
	}
	now, dated := middleware.GetServerTime(head.ResultMetadata)
	if maxAge > 0 && dated && head.LastModified != nil && now.Sub(*head.LastModified) < maxAge {
		return nil
	}
	if written, err := l.write(r, s3.PutObjectInput{IfMatch: head.ETag}); written || err != nil {
		return err
	}
	return errAgain
}

func (l *lock) Release() error {
	l.stop()
	<-l.ended
	sent := false
	err := l.store.call("unlock", l.loc, func(r request) error {
		// After a lost reply, the object that is there may be the next job's.
		if err := l.check(r, 2*l.store.limits.renewal); err != nil {
			return err
		}
		sent = true
		_, err := r.api.DeleteObject(r.ctx, &s3.DeleteObjectInput{Bucket: r.bucket, Key: r.key})
		return err
	})
	if sent && (errors.Is(err, errLockLost) || errors.Is(err, fs.ErrNotExist)) {
		return nil
	}
	return err
}
