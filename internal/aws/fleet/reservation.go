package fleet

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// reservation is what never changes about a capacity reservation.
type reservation struct{ instanceType, zone string }

// reservationID is that of the one reservation that a launch targets, if it does.
func (r recipe) reservationID() string {
	switch base := r.BaseVersion.data; {
	case isARN(r.CapacityReservation):
	case r.CapacityReservation != "":
		return r.CapacityReservation
	case base != nil && r.Market != lifecycle.Spot && base.CapacityReservationSpecification != nil:
		if target := base.CapacityReservationSpecification.CapacityReservationTarget; target != nil {
			return aws.ToString(target.CapacityReservationId)
		}
	}
	return ""
}

// withinReservation keeps the subnets in which a reservation can serve the
// request, and gives a cause for each of the others. EC2 would report those as
// bad parameters, which would end the wake's fallback.
func (f *Fleet) withinReservation(ctx context.Context, id string, req record.LaunchRequest) (kept []string, causes []record.LaunchError, err error) {
	if id == "" {
		return req.Subnets, nil, nil
	}
	reserved, err := f.readReservation(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	cause := launchError(codeReservationFull, fmt.Sprintf("capacity reservation %s is for %s in %s", id, reserved.instanceType, reserved.zone))
	otherType := reserved.instanceType != "" && reserved.instanceType != req.InstanceType
	if otherType && len(req.Subnets) == 0 {
		return nil, []record.LaunchError{cause}, nil
	}
	f.learnZones(ctx, req.Subnets)
	for _, subnet := range req.Subnets {
		cause.Subnet, cause.Zone = subnet, f.zones.get(subnet)
		otherZone := cause.Zone != "" && reserved.zone != "" && cause.Zone != reserved.zone
		if otherType || otherZone {
			causes = append(causes, cause)
		} else {
			kept = append(kept, subnet)
		}
	}
	return kept, causes, nil
}

func (f *Fleet) readReservation(ctx context.Context, id string) (reservation, error) {
	known := f.reservations.get(id)
	if known != (reservation{}) {
		return known, nil
	}
	out, err := f.ec2.DescribeCapacityReservations(ctx, &ec2.DescribeCapacityReservationsInput{CapacityReservationIds: []string{id}})
	if err != nil {
		return known, failedReading("capacity reservation "+id, err)
	}
	if len(out.CapacityReservations) == 0 {
		return known, settingError{codeReservationNotFound, "this account has no capacity reservation " + id + " in this region"}
	}
	found := out.CapacityReservations[0]
	known = reservation{aws.ToString(found.InstanceType), aws.ToString(found.AvailabilityZone)}
	f.reservations.set(id, known)
	return known, nil
}
