package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
)

type chanQueue chan events.Instructions

func (q chanQueue) Receive(ctx context.Context) ([]events.Instructions, error) {
	select {
	case message := <-q:
		return []events.Instructions{message}, nil
	case <-ctx.Done():
		return nil, nil
	}
}

// heldTable ends each reading of the policies with the next error that it is given.
type heldTable struct {
	results chan error
	reads   int
}

func (h *heldTable) AllPartitions(ctx context.Context) ([]record.Partition, error) {
	h.reads++
	select {
	case err := <-h.results:
		return nil, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func TestAWarningWaitsNeitherForThePoliciesNorForATurn(t *testing.T) {
	for _, notices := range []int{60, 600} {
		synctest.Test(t, func(t *testing.T) {
			queue, table, inbox := make(chanQueue, notices+1), &heldTable{results: make(chan error, 10)}, make(chan delivery, inboxSize)
			go receive(t.Context(), Config{Queue: queue, Policies: table, Log: slog.New(slog.DiscardHandler)}, inbox)
			synctest.Wait()
			for i := range notices {
				queue <- events.Instructions{Config: events.ConfigVersion(fmt.Sprint(i))}
			}
			queue <- events.Instructions{Nodes: []events.Desire{{Interrupted: true}}}
			synctest.Wait()
			if len(inbox) != notices+1 {
				t.Fatalf("the inbox has %d messages while the table is slow, want all %d", len(inbox), notices+1)
			}

			table.results <- errors.New("throttled")
			for range cap(table.results) - 1 {
				table.results <- nil
			}
			time.Sleep(longestBackoff)
			synctest.Wait()
			if table.reads != 2 || len(inbox) != notices+2 {
				t.Errorf("%d notices led to %d readings and %d deliveries of the policies, want one that fails and one that is delivered",
					notices, table.reads, len(inbox)-notices-1)
			}
		})
	}
}

// A survey changes the pools' ranks with no message, unless it changes their order too.
func TestThePoliciesAreReadAgainForTheirPrices(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table, inbox := &heldTable{results: make(chan error)}, make(chan delivery, inboxSize)
		close(table.results)
		go receive(t.Context(), Config{Queue: make(chanQueue), Policies: table, Log: slog.New(slog.DiscardHandler)}, inbox)
		time.Sleep(2*time.Hour + time.Minute)
		synctest.Wait()
		if len(inbox) != 3 {
			t.Errorf("the policies were delivered %d times in two hours, want at the start and once an hour", len(inbox))
		}
	})
}
