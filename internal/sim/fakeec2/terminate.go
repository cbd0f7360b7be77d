package fakeec2

import "fmt"

const maxTerminateBatch = 1000

func (e *EC2) terminateInstances(q query) (reply, *apiError) {
	if len(q.list("InstanceId")) > maxTerminateBatch {
		return nil, badRequest("InvalidParameterValue", "At most 1000 instances can be terminated in one call.")
	}
	instances, failure := e.namedInstances(q)
	if failure != nil {
		return nil, failure
	}
	for _, i := range instances {
		if e.faults.protected[i.ID] {
			return nil, badRequest("OperationNotPermitted", fmt.Sprintf(
				"The instance '%s' may not be terminated. Modify its 'disableApiTermination' instance attribute and try again.", i.ID))
		}
	}
	if e.terminations.available(e.cfg.Now()) < len(instances) {
		return nil, throttled()
	}
	e.terminations.take(len(instances))
	return changeEach(instances, func(i *instance) { e.shutDown(i, byUser) }), nil
}
