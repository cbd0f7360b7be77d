//go:build e2e && chaos

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	lambdaevents "github.com/aws/aws-lambda-go/events"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/cloud/wiring"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/emulator"
	"github.com/nodewake/nodewake/internal/sim/local"
)

// networkFault is what the network does to messages for a while.
type networkFault string

const (
	noFault        networkFault = ""
	holdBack       networkFault = "messages held back"
	replay         networkFault = "old messages replayed"
	loseReplies    networkFault = "replies lost"
	crashFunctions networkFault = "functions crash"
)

var errReplyLost = errors.New("the reply was lost")

// faultyNetwork is the link's transport. It keeps a copy of every report and
// instruction, and delivers copies late, twice and in any order.
type faultyNetwork struct {
	wiring   wiring.Wiring
	ctx      context.Context
	inFlight sync.WaitGroup

	mu         sync.Mutex
	rand       *rand.Rand
	mode       networkFault
	seen, held []func()
	counts     map[string]int
}

func newFaultyNetwork(seed uint64) *faultyNetwork {
	return &faultyNetwork{rand: rand.New(rand.NewPCG(seed, 3)), counts: map[string]int{}}
}

func (m *faultyNetwork) start(x *chaos) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.wiring, m.ctx = x.wiring(resources.ControlRole), x.t.Context()
	m.wiring.AWS, m.wiring.Metrics = emulator.ConfigAs(x.link.endpoint, resources.ControlRole), io.Discard
	m.inFlight.Go(func() { m.watchEC2(x) })
	x.t.Cleanup(m.inFlight.Wait)
}

// set also lets go of what was held back, shuffled, over the next seconds.
func (m *faultyNetwork) set(mode networkFault) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.mode = mode
	for _, deliver := range m.held {
		m.deliverLater("late", deliver)
	}
	m.held = nil
	if mode == replay && len(m.seen) > 0 {
		for range 40 {
			// Half are recent, and so about wakes that are still going on.
			m.deliverLater("replayed", m.seen[m.rand.IntN(len(m.seen))])
			m.deliverLater("replayed", m.seen[len(m.seen)-1-m.rand.IntN(min(len(m.seen), 100))])
		}
	}
}

func (m *faultyNetwork) deliverLater(why string, deliver func()) {
	m.counts[why]++
	delay := time.Duration(m.rand.Int64N(int64(stepTime)))
	m.inFlight.Go(func() {
		<-time.After(delay)
		deliver()
	})
}

// injects says whether a fault is active, and hits this message.
func (m *faultyNetwork) injects(mode networkFault, oneIn int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	injected := m.mode == mode && m.rand.IntN(oneIn) == 0
	if injected {
		m.counts[string(mode)]++
	}
	return injected
}

func (m *faultyNetwork) keep(held bool, deliver func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx == nil {
		return
	}
	m.seen = append(m.seen, deliver)
	if held {
		m.held = append(m.held, deliver)
	}
}

func (m *faultyNetwork) tally() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return tally(m.counts)
}

func (m *faultyNetwork) RoundTrip(r *http.Request) (*http.Response, error) {
	if !signedBy(r, resources.HeadNodeRole) && !signedBy(r, resources.NodeRole) {
		return http.DefaultTransport.RoundTrip(r)
	}
	operation := r.Header.Get("X-Amz-Target")
	if strings.HasSuffix(operation, ".PutEvents") && m.takeReport(peek(&r.Body)) {
		return cannedAnswer(r, `{"Entries": [{"EventId": "taken"}]}`), nil
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	if m.injects(loseReplies, 2) {
		return nil, errors.Join(errReplyLost, response.Body.Close())
	}
	if strings.HasSuffix(operation, ".ReceiveMessage") && m.takeInstructions(peek(&response.Body)) {
		return cannedAnswer(r, `{}`), nil
	}
	return response, nil
}

// takeReport says whether the report is to be kept from the cluster's own functions.
func (m *faultyNetwork) takeReport(body []byte) bool {
	var put struct {
		Entries []struct{ DetailType, Detail string }
	}
	if json.Unmarshal(body, &put) != nil || len(put.Entries) != 1 {
		return false
	}
	event := lambdaevents.EventBridgeEvent{DetailType: put.Entries[0].DetailType, Detail: []byte(put.Entries[0].Detail)}
	if m.injects(crashFunctions, 1) {
		m.inFlight.Go(func() { _ = m.crashingFunction().Controller().SlurmEvent(m.ctx, event) })
		return true
	}
	held := m.injects(holdBack, 1)
	m.keep(held, func() { _ = m.wiring.Controller().SlurmEvent(m.ctx, event) })
	return held
}

func (m *faultyNetwork) takeInstructions(body []byte) (held bool) {
	var received struct{ Messages []struct{ Body string } }
	_ = json.Unmarshal(body, &received)
	held = len(received.Messages) > 0 && m.injects(holdBack, 1)
	for _, message := range received.Messages {
		var instructions events.Instructions
		if json.Unmarshal([]byte(message.Body), &instructions) == nil {
			m.keep(held, func() { _ = m.wiring.Controller().Queue.Send(m.ctx, instructions) })
		}
	}
	return held
}

// watchEC2 keeps an event for each state that it sees an instance in.
func (m *faultyNetwork) watchEC2(x *chaos) {
	var known []events.InstanceEvent
	for ticks := time.Tick(time.Second); m.ctx.Err() == nil; <-ticks {
		instances, _ := local.Dir(x.dir).Instances(m.ctx)
		for _, i := range instances {
			if change := (events.InstanceEvent{Instance: i.ID, State: string(i.State)}); !slices.Contains(known, change) {
				known = append(known, change)
				detail, _ := json.Marshal(change)
				event := lambdaevents.EventBridgeEvent{DetailType: string(events.InstanceStateChanged), Time: time.Now(), Detail: detail}
				m.keep(false, func() { _ = m.wiring.Controller().EC2Event(m.ctx, event) })
			}
		}
	}
}

// crashingFunction dies after one of its calls has taken effect, before it gets the reply.
func (m *faultyNetwork) crashingFunction() wiring.Wiring {
	m.mu.Lock()
	defer m.mu.Unlock()
	w, client := m.wiring, &crashingClient{}
	client.calls.Store(1 + m.rand.Int64N(25))
	w.AWS.HTTPClient, w.AWS.RetryMaxAttempts = client, 1
	return w
}

type crashingClient struct{ calls atomic.Int64 }

func (d *crashingClient) Do(r *http.Request) (*http.Response, error) {
	left := d.calls.Add(-1)
	if left < 0 {
		return nil, context.Canceled
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	if err == nil && left == 0 {
		return nil, errors.Join(errReplyLost, response.Body.Close())
	}
	return response, err
}

// peek reads a body, and leaves it to be read again.
func peek(body *io.ReadCloser) []byte {
	data, _ := io.ReadAll(*body)
	_ = (*body).Close()
	*body = io.NopCloser(bytes.NewReader(data))
	return data
}

func cannedAnswer(r *http.Request, body string) *http.Response {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body)), ContentLength: -1, Request: r}
}
