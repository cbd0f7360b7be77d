package local

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/nodewake/nodewake/internal/schema/record"
)

// Reserve makes or changes a reservation in the cluster's EC2.
func (d Dir) Reserve(ctx context.Context, r record.Reservation) error {
	body, err := json.Marshal(r)
	if err == nil {
		_, err = d.post(ctx, reservePath, body)
	}
	return err
}

func (s *supervisor) reserve(_ *http.Request, body []byte) ([]byte, error) {
	var r record.Reservation
	err := json.Unmarshal(body, &r)
	if err == nil {
		s.cloud.ec2.SetReservation(r)
	}
	return nil, err
}
