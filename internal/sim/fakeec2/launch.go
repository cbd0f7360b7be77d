package fakeec2

import (
	"cmp"
	"crypto/sha256"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

const maxTokenLength = 64

// usedToken is the request that a replay must match, and the reply that it then gets.
type usedToken struct {
	request [sha256.Size]byte
	reply   fleetReply
}

type fleetReply struct {
	ID     string       `xml:"fleetId"`
	Errors []fleetError `xml:"errorSet>item"`
	Groups []fleetGroup `xml:"fleetInstanceSet>item"`
}

type fleetError struct {
	Override override         `xml:"launchTemplateAndOverrides>overrides"`
	Market   lifecycle.Market `xml:"lifecycle"`
	Code     string           `xml:"errorCode"`
	Message  string           `xml:"errorMessage"`
}

type fleetGroup struct {
	Override override               `xml:"launchTemplateAndOverrides>overrides"`
	Market   lifecycle.Market       `xml:"lifecycle"`
	Type     string                 `xml:"instanceType"`
	IDs      []lifecycle.InstanceID `xml:"instanceIds>item"`
}

func (e *EC2) createFleet(q query) (reply, *apiError) {
	token, request := q.get("ClientToken"), sha256.Sum256([]byte(q.values.Encode()))
	if len(token) > maxTokenLength {
		return nil, invalidValue("ClientToken", token)
	}
	if used, ok := e.tokens[token]; ok {
		if used.request != request {
			return nil, badRequest("IdempotentParameterMismatch", "The client token was already used with different parameters.")
		}
		return used.reply, nil
	}
	o, failure := e.readOrder(q)
	if failure != nil {
		return nil, failure
	}
	answer := e.fulfil(o)
	if token != "" {
		e.tokens[token] = usedToken{request, answer}
	}
	return answer, nil
}

// share is what one override can give towards an order.
type share struct {
	override  override
	subnet    subnet
	cpu       cpuOptions
	memoryMiB int
	count     int
	// shortfall says why count is less than what was still needed.
	shortfall *apiError
}

func (e *EC2) fulfil(o order) fleetReply {
	answer := fleetReply{ID: newID("fleet")}
	shares := e.allot(o)
	for _, s := range shares {
		if s.shortfall != nil {
			answer.Errors = append(answer.Errors, fleetError{s.override, o.market, s.shortfall.Code, s.shortfall.Message})
		}
		if s.count > 0 {
			answer.Groups = append(answer.Groups, e.launch(o, s))
		}
	}
	return answer
}

// allot decides what each override gives, and takes that from the limits.
func (e *EC2) allot(o order) []share {
	choices := [][]override{o.overrides}
	if o.singleZone {
		choices = byZone(o.overrides)
	}
	var passedOver []share
	for _, overrides := range choices {
		trial := e.supply()
		var shares []share
		total := 0
		for _, ov := range overrides {
			if total < o.count {
				s := e.draw(trial, o, ov, o.count-total)
				shares, total = append(shares, s), total+s.count
			}
		}
		if total >= max(o.minimum, 1) {
			e.spend(trial, total)
			return append(passedOver, shares...)
		}
		for _, s := range shares {
			s.count = 0
			passedOver = append(passedOver, s)
		}
	}
	return passedOver
}

func byZone(overrides []override) [][]override {
	var groups [][]override
	index := map[string]int{}
	for _, o := range overrides {
		s, _ := o.subnet()
		n, ok := index[s.Zone]
		if !ok {
			n, index[s.Zone] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[n] = append(groups[n], o)
	}
	return groups
}

func (e *EC2) draw(from *supply, o order, ov override, want int) share {
	s := share{override: ov}
	it, known := e.lookUpType(ov.Type)
	if !known {
		s.shortfall = invalidValue("InstanceType", ov.Type)
		return s
	}
	s.subnet, known = ov.subnet()
	if !known {
		s.shortfall = subnetNotFound(ov.Subnet)
		return s
	}
	pool := Pool{Market: o.market, Type: ov.Type, Zone: s.subnet.Zone}
	if !offered(pool.Type, pool.Zone) {
		s.shortfall = launchRule{code: CodeUnsupported}.cause(pool)
		return s
	}
	s.shortfall = cmp.Or(e.checkImage(o.settings.image()), o.settings.check(it))
	if s.shortfall != nil {
		return s
	}
	s.cpu, s.memoryMiB = o.settings.processors(it), it.MemoryMiB
	want, full := e.withinReservation(o.settings, pool, want)
	s.count, s.shortfall = from.take(pool, byLaunch, want)
	s.shortfall = cmp.Or(s.shortfall, full)
	return s
}

func (e *EC2) launch(o order, s share) fleetGroup {
	group := fleetGroup{Override: s.override, Market: o.market, Type: s.override.Type}
	reservation, tags := newID("r"), map[string]string{}
	for _, t := range o.tags {
		tags[t.Key] = t.Value
	}
	for range s.count {
		i := &instance{
			Instance: Instance{
				Type: s.override.Type, Market: o.market, Zone: s.subnet.Zone, Image: o.settings.image(), Tags: tags,
				Cores: s.cpu.Cores, ThreadsPerCore: s.cpu.ThreadsPerCore, MemoryMiB: s.memoryMiB,
			},
			reservation:  reservation,
			subnet:       s.subnet.ID,
			canHibernate: o.settings.hibernates(),
			reservedIn:   o.settings.reservation(),
			tags:         o.tags,
		}
		e.powerOn(i)
		if o.settings.protects() {
			e.faults.protected[i.ID] = true
		}
		group.IDs = append(group.IDs, i.ID)
	}
	return group
}
