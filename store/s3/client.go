package s3

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"github.com/cenkalti/backoff/v5"
)

const (
	// firstRegion is asked where none is configured. It says where a bucket is.
	firstRegion    = "us-east-1"
	maxConnections = 256
	// amazon names the server in messages if there is no endpoint.
	amazon = "Amazon S3"
	// Credentials are renewed this long before they expire.
	renewEarly = time.Minute
)

// A client is one reading of the configuration.
type client struct {
	config    aws.Config
	anonymous bool
	first     *s3.Client
	elsewhere sync.Map // bucket → the *s3.Client for its region
}

func (s *service) connect(ctx context.Context) (*client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil {
		return s.client, nil
	}
	options := []func(*config.LoadOptions) error{
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(s.limits.tune)),
		config.WithLogger(logging.Nop{}),
		config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewEarly }),
	}
	if s.anonymous {
		options = append(options, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	}
	conf, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, because(errRefused, "cannot read the AWS configuration: %v; check AWS_PROFILE and ~/.aws/config", err)
	}
	if !s.anonymous {
		if _, err := conf.Credentials.Retrieve(ctx); err != nil {
			return nil, noCredentials(err)
		}
	}
	c := &client{config: conf, anonymous: s.anonymous}
	c.first = c.inRegion(cmp.Or(conf.Region, firstRegion))
	if c.first.Options().BaseEndpoint != nil && c.server() == amazon {
		return nil, because(errRefused, "the endpoint is no URL; write it as in AWS_ENDPOINT_URL=https://host:port")
	}
	s.client = c
	return c, nil
}

// forget has the configuration read again, since a tool may have written new keys to it.
func (s *service) forget(stale *client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client == stale {
		s.client = nil
	}
}

func (c *client) inRegion(region string) *s3.Client {
	return s3.NewFromConfig(c.config, func(o *s3.Options) {
		o.Region, o.UsePathStyle = region, o.BaseEndpoint != nil
		// Only call knows which requests a lost reply leaves in doubt.
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		// Other vendors refuse the SDK's newer checksums. Bodies go with Content-MD5.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.ContinueHeaderThresholdBytes = -1 // saves each part a round trip
	})
}

func (c *client) of(bucket string) *s3.Client {
	if api, ok := c.elsewhere.Load(bucket); ok {
		return api.(*s3.Client)
	}
	return c.first
}

// server names the server for a message, without any password that its URL holds.
func (c *client) server() string {
	if endpoint, err := url.Parse(aws.ToString(c.first.Options().BaseEndpoint)); err == nil && endpoint.Host != "" {
		return endpoint.Host
	}
	return amazon
}

func (l limits) tune(t *http.Transport) {
	t.MaxConnsPerHost, t.MaxIdleConnsPerHost, t.MaxIdleConns = maxConnections, maxConnections, 0
	// HTTP/2 would put all the parallel ranges on one connection.
	t.ForceAttemptHTTP2, t.Protocols = false, new(http.Protocols)
	t.Protocols.SetHTTP1(true)
	// An idle connection must close before it stalls, or it could fail the request that picks it up.
	t.IdleConnTimeout = l.stall / 2
	l.watch(t, l.stall)
}

// slowly lets one request be silent for longer, on a connection of its own.
func (l limits) slowly(silence time.Duration) func(*s3.Options) {
	return func(o *s3.Options) {
		if shared, ok := o.HTTPClient.(*awshttp.BuildableClient); ok && silence > l.stall {
			o.HTTPClient = shared.WithTransportOptions(func(t *http.Transport) {
				t.DisableKeepAlives = true
				l.watch(t, silence)
			})
		}
	}
}

func (l limits) watch(t *http.Transport, silence time.Duration) {
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: l.stall / 4}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn, silence}, nil
	}
}

// A watchedConn fails once no byte has passed either way for a while. A limit on
// the whole request would cut off a large one on a slow link.
type watchedConn struct {
	net.Conn
	stall time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall)) // a closed connection fails the read too
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall))
	return c.Conn.Write(p)
}

// A request is one try at a call.
type request struct {
	ctx         context.Context
	api         *s3.Client
	bucket, key *string
	// earlier counts the tries before this one. Any of them may have taken effect.
	earlier int
}

// call runs op until it succeeds, fails for good or has taken too long, and explains its failure.
func (s *Store) call(verb, loc string, op func(request) error) error {
	bucket, key := cut(loc)
	wait := &backoff.ExponentialBackOff{InitialInterval: s.limits.firstWait, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: 5 * time.Second}
	var failingSince, expiredSince time.Time
	for earlier := 0; ; earlier++ {
		c, err := s.connect(s.ctx)
		if err != nil {
			return pathError(verb, loc, cmp.Or(context.Cause(s.ctx), err))
		}
		tried := time.Now()
		err = op(request{s.ctx, c.of(bucket), &bucket, &key, earlier})
		if err == nil {
			s.health.answered()
			return nil
		}
		reply := replyOf(err)
		// A large part on a slow link may fail after minutes of progress, which use up no patience.
		failingSince = cmp.Or(failingSince, time.Now().Add(-min(time.Since(tried), s.limits.stall)))
		if reply.expired() {
			expiredSince = cmp.Or(expiredSince, time.Now())
		}
		switch waited := time.Since(failingSince); {
		case s.ctx.Err() != nil:
			return pathError(verb, loc, context.Cause(s.ctx))
		case reply.passing():
			if waited > s.health.failed(s.limits, reply.status != 0) {
				return pathError(verb, loc, c.gaveUp(reply, waited))
			}
		case reply.expired() && time.Since(expiredSince) < s.limits.hurry:
			s.forget(c)
		case reply.misdirected(c.of(bucket).Options().Region) && c.config.Region == "" && waited < s.limits.patience:
			c.elsewhere.Store(bucket, c.inRegion(reply.region))
		default:
			s.health.answered()
			return pathError(verb, loc, c.explain(reply, bucket))
		}
		select {
		case <-time.After(wait.NextBackOff()):
		case <-s.ctx.Done():
		}
	}
}

// health keeps a mistyped endpoint, and the clearing up after an outage, from
// waiting a minute at every call.
type health struct {
	mu           sync.Mutex
	reached      bool
	failingSince time.Time
}

func (h *health) answered() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.reached, h.failingSince = true, time.Time{}
}

// failed notes a passing failure, and returns how long its call should go on.
func (h *health) failed(l limits, reached bool) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.reached = h.reached || reached
	if h.failingSince.IsZero() {
		h.failingSince = time.Now()
	}
	if !h.reached || time.Since(h.failingSince) > l.patience {
		return l.hurry
	}
	return l.patience
}

// errRefused is behind the failures that no error of package fs describes.
var errRefused = errors.New("refused")
