// Package fakeroute53 stands in for Route 53 in local mode and in tests. It has
// the behaviours that kumo's lacks: a zone starts with an SOA and an NS record,
// listings are paged, a batch has limits and fails as one, and a deletion must
// match its record exactly. It answers no DNS query.
package fakeroute53

import (
	"crypto/rand"
	"encoding/xml"
	"net/http"
	"sync"
)

const maxRequestBytes = 4 << 20

// Route53 is the stand-in, an http.Handler. It is safe for concurrent use.
type Route53 struct {
	mux *http.ServeMux

	mu    sync.Mutex
	zones map[string]*zone
}

// New returns a Route 53 with no zones.
func New() *Route53 {
	s := &Route53{mux: http.NewServeMux(), zones: map[string]*zone{}}
	serve(s, "POST /2013-04-01/hostedzone", s.createZone)
	serve(s, "GET /2013-04-01/hostedzone/{id}/rrset", s.list)
	serve(s, "POST /2013-04-01/hostedzone/{id}/rrset", s.change)
	serve(s, "POST /2013-04-01/hostedzone/{id}/rrset/{$}", s.change)
	return s
}

// ServeHTTP answers one call in Route 53's REST protocol. It checks no signature.
func (s *Route53) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

type apiError struct {
	XMLName xml.Name `xml:"ErrorResponse"`
	Code    string   `xml:"Error>Code"`
	Message string   `xml:"Error>Message"`
	status  int
}

func badRequest(code, message string) *apiError {
	return &apiError{Code: code, Message: message, status: http.StatusBadRequest}
}

func serve[Reply any](s *Route53, pattern string, call func(*http.Request) (Reply, *apiError)) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
		s.mu.Lock()
		reply, failure := call(r)
		s.mu.Unlock()

		w.Header().Set("Content-Type", "text/xml")
		// Encoding fails only when the client has gone.
		if failure != nil {
			w.WriteHeader(failure.status)
			_ = xml.NewEncoder(w).Encode(failure)
			return
		}
		_ = xml.NewEncoder(w).Encode(reply)
	})
}

type zoneReply struct {
	XMLName xml.Name `xml:"CreateHostedZoneResponse"`
	ID      string   `xml:"HostedZone>Id"`
	Name    string   `xml:"HostedZone>Name"`
}

func (s *Route53) createZone(r *http.Request) (zoneReply, *apiError) {
	var in struct{ Name string }
	if err := xml.NewDecoder(r.Body).Decode(&in); err != nil || in.Name == "" {
		return zoneReply{}, badRequest("InvalidInput", "The request names no zone.")
	}
	id, z := "Z"+rand.Text()[:20], newZone(in.Name)
	s.zones[id] = z
	return zoneReply{ID: "/hostedzone/" + id, Name: z.apex}, nil
}

func (s *Route53) zoneOf(r *http.Request) (*zone, *apiError) {
	id := r.PathValue("id")
	if z, ok := s.zones[id]; ok {
		return z, nil
	}
	return nil, &apiError{Code: "NoSuchHostedZone", Message: "No hosted zone found with ID: " + id, status: http.StatusNotFound}
}
