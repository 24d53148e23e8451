package demo

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

type route struct {
	method, template, function string
	share                      float64
	handle                     func(*span, visit) *failure
}

var routes = []route{
	{http.MethodGet, "/api/products/{id}", "ProductRoute.show", 0.34, showProduct},
	{http.MethodGet, "/api/search", "SearchRoute.search", 0.2, searchProducts},
	{http.MethodGet, "/api/cart", "CartRoute.show", 0.14, showCart},
	{http.MethodPost, "/api/cart", "CartRoute.add", 0.17, addToCart},
	{http.MethodPost, "/api/checkout", "CheckoutRoute.submit", 0.15, submitOrder},
}

var userAgents = dimension{"user_agent.name", []choice{{"Chrome", 0.55}, {"Safari", 0.25}, {"Firefox", 0.12}, {"Edge", 0.08}}}

// A visit is who makes a request, and about what.
type visit struct{ user, product string }

func (r random) product() string { return fmt.Sprintf("SKU-%04d", 1000+r.IntN(240)) }

func (r random) route() route {
	remaining := r.Float64()
	for _, route := range routes {
		remaining -= route.share
		if remaining < 0 {
			return route
		}
	}
	return routes[0]
}

// serveVisitor plays one request to the shop, with everything that follows from it.
func (g *Generator) serveVisitor(at time.Time) {
	route := g.random.route()
	v := visit{user: fmt.Sprintf("u-%05d", g.random.IntN(20000)), product: g.random.product()}
	path := strings.Replace(route.template, "{id}", v.product, 1)

	s := g.startTrace(g.fleet.balance(g.random, frontend, at), at, ptrace.SpanKindServer, "http", route.method+" "+route.template)
	s.function = route.function
	for _, d := range visitorDimensions {
		s.baggage = append(s.baggage, d.key, g.random.draw(d))
	}
	s.set(s.baggage...)
	s.set(
		"url.scheme", "https",
		"url.path", path,
		"server.address", "shop.example",
		"client.address", fmt.Sprintf("203.0.113.%d", 1+g.random.IntN(254)),
		"user.id", v.user,
		userAgents.key, g.random.draw(userAgents),
	)
	s.work(1500 * time.Microsecond)

	status := http.StatusOK
	switch f := route.handle(s, v); {
	case f == nil:
	case f.status == declined:
		status = http.StatusPaymentRequired
	default:
		status = http.StatusBadGateway
		s.recordException(f)
	}
	outcome := fields{"http.request.method", route.method, "http.route", route.template, "http.response.status_code", status}
	s.set(outcome...)
	outcome.putInto(s.logf(plog.SeverityNumberInfo, "%s %s %d in %d ms", route.method, path, status, s.elapsed().Milliseconds()).Attributes())
	s.end()
	s.measure(httpServerDuration, s.elapsed().Seconds(), outcome...)
}

func showProduct(s *span, v visit) *failure {
	f := s.inParallel(
		func() *failure { return getProducts(s, v.product) },
		func() *failure { return checkStock(s, v.product) },
		func() *failure {
			if recommend(s, v) != nil {
				s.logf(plog.SeverityNumberWarn, "Showing %s without recommendations", v.product)
			}
			return nil
		},
	)
	if f == nil {
		s.compute("render product page", 4*time.Millisecond, "shop.product.id", v.product)
	}
	return f
}

var searchTerms = []string{"tent", "rain jacket", "head torch", "sleeping bag", "stove", "wool socks", "map case", "Rucksäcke"}

func searchProducts(s *span, _ visit) *failure {
	return searchCatalog(s, oneOf(s.g.random, searchTerms))
}

func showCart(s *span, v visit) *failure {
	if f := getCart(s, v.user); f != nil {
		return f
	}
	return getProducts(s, v.product)
}

func addToCart(s *span, v visit) *failure {
	if f := checkStock(s, v.product); f != nil {
		return f
	}
	return addItem(s, v)
}
