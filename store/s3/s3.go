// Package s3 is the store for s3:// and s3a:// locations, on Amazon S3 or any
// server that speaks its protocol. It is a [store.ObjectStore].
//
// It is configured as the AWS CLI is: by AWS_PROFILE, AWS_ENDPOINT_URL and the
// other variables, and the files under ~/.aws. Nothing is read until the first
// request. A call rides out throttling and a minute's outage, and after that fails
// with an error that matches [os.ErrDeadlineExceeded]. No error holds a secret.
package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"mrfs/internal/input/readahead"
	"mrfs/store"
)

const scheme = "s3://"

// A Store serves every bucket that its locations name.
type Store struct {
	*service
	ctx context.Context
}

// A service is what the views of one Store share.
type service struct {
	limits  limits
	reads   *readahead.Pool
	sending *semaphore.Weighted // the bytes of parts under way
	health  health

	mu        sync.Mutex
	anonymous bool
	client    *client // nil until it is needed
}

type limits struct {
	// patience is how long a call is tried again, and hurry the same where the
	// server has never answered, or has been failing for longer than patience.
	patience, hurry time.Duration
	firstWait       time.Duration
	// stall is how long a connection may pass no byte.
	stall time.Duration
	// A lock that has not been renewed for lease may be taken.
	lease, renewal time.Duration
	firstPart      int
	listPage       int32
}

var defaultLimits = limits{
	patience: time.Minute, hurry: 2 * time.Second, firstWait: 50 * time.Millisecond, stall: 20 * time.Second,
	lease: 45 * time.Second, renewal: 10 * time.Second, firstPart: 8 << 20, listPage: 1000,
}

var (
	_ store.ObjectStore   = (*Store)(nil)
	_ store.PrefixLister  = (*Store)(nil)
	_ store.VersionOpener = (*Store)(nil)
	_ store.Canceller     = (*Store)(nil)
	_ store.Declarer      = (*Store)(nil)
)

// New returns a Store that reads its configuration, and connects, at first use.
func New() *Store {
	ahead := max(256<<20, int64(runtime.GOMAXPROCS(0))*32<<20)
	return &Store{&service{limits: defaultLimits, reads: readahead.NewPool(ahead), sending: semaphore.NewWeighted(maxSending)}, context.Background()}
}

// SetAnonymous chooses whether later requests go unsigned, as for a public bucket.
func (s *Store) SetAnonymous(anonymous bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.anonymous != anonymous {
		s.anonymous, s.client = anonymous, nil
	}
}

// WithContext implements [store.Canceller].
func (s *Store) WithContext(ctx context.Context) store.Store { return &Store{s.service, ctx} }

// uncancelled is the view for clearing up.
func (s *Store) uncancelled() *Store { return &Store{s.service, context.WithoutCancel(s.ctx)} }

// Traits implements [store.Declarer]. Each request is tried again here, so callers need not.
func (*Store) Traits(string) store.Traits { return store.Traits{Listings: 32, Changes: 64, Tries: 1} }

var bucketName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9._-]+$`) })

// Resolve spells s3a:// as s3://. It keeps a doubled slash inside a key, as the AWS CLI does.
func (*Store) Resolve(typed string) (string, error) {
	root, key := store.Cut(typed)
	name, bucket, _ := strings.Cut(root, "://")
	switch {
	case strings.ContainsAny(bucket, ":@"):
		return "", errors.New("an s3:// location takes no key, host or port; set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL")
	case !strings.EqualFold(name, "s3") && !strings.EqualFold(name, "s3a"), !bucketName().MatchString(bucket):
		return "", fmt.Errorf("%s: not an S3 location; write s3://bucket/key", typed)
	}
	if key = strings.TrimRight(key, "/"); strings.Contains(key, "//") {
		return scheme + bucket + key, nil
	}
	return store.Join(scheme+bucket, key), nil
}

// cut returns a location's bucket and key. It cleans nothing, since any text can be a key.
func cut(loc string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(loc, scheme), "/")
	return bucket, key
}

// Mkdir has nothing to do.
func (*Store) Mkdir(string) error { return nil }

// Sync has nothing to do: the server answers once an object is durable.
func (*Store) Sync(...string) error { return nil }

// Rename always fails.
func (*Store) Rename(from, to string) error {
	return &fs.PathError{Op: "rename " + from + " to", Path: to, Err: because(errors.ErrUnsupported, "S3 cannot rename")}
}
