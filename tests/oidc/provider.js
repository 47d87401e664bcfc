// A real OpenID Connect provider on loopback, at which everybody is logged in as dana without a prompt.
// It prints one line of JSON when it listens. Paths under /test are the tests' own.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import Provider from 'oidc-provider';

// Enough groups that the token needs several cookies.
const groups = ['shop-team', ...Array.from({ length: 300 }, (_, index) => `department-${index}`)];
const claimsOf = (sub) => ({ sub, email: `${sub}@example.com`, groups: sub === 'dana' ? groups : [] });

async function listen() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  return server;
}

function newKey(type, options) {
  return { ...generateKeyPairSync(type, options).privateKey.export({ format: 'jwk' }), kid: randomUUID() };
}

function newProvider() {
  const browser = { client_secret: 'a secret: 100%', redirect_uris: [process.argv[2]] };
  return new Provider(issuer, {
    clients: [
      { client_id: 'drover', ...browser },
      { client_id: 'other', ...browser },
      { client_id: 'pss', id_token_signed_response_alg: 'PS256', ...browser },
      {
        client_id: 'cli',
        application_type: 'native',
        token_endpoint_auth_method: 'none',
        id_token_signed_response_alg: 'ES256',
        redirect_uris: [`http://localhost:${sparePort}/auth/callback`],
      },
    ],
    jwks: { keys: [newKey('rsa', { modulusLength: 2048 }), newKey('ec', { namedCurve: 'P-256' })] },
    claims: { openid: ['sub'], email: ['email'], groups: ['groups'], profile: ['name'] },
    conformIdTokenClaims: false,
    cookies: { keys: [randomUUID()] },
    features: { devInteractions: { enabled: false } },
    pkce: { required: () => true },
    findAccount: (_, accountId) => ({ accountId, claims: () => claimsOf(accountId) }),
  });
}

async function consent(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: 'dana', clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId: 'dana' }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

async function issue(query) {
  const token = new provider.IdToken(claimsOf(query.get('user')), {
    client: await provider.Client.find(query.get('client')),
  });
  token.scope = 'openid email groups';
  token.set('jti', randomUUID());
  return token.issue({ use: 'idtoken', expiresAt: Math.floor(Date.now() / 1000) + Number(query.get('lasts')) });
}

const server = await listen();
const spare = await listen();
const issuer = `http://127.0.0.1:${server.address().port}`;
const sparePort = spare.address().port;
spare.close();
let provider = newProvider();

server.on('request', async (request, response) => {
  const url = new URL(request.url, issuer);
  if (url.pathname.startsWith('/interaction/')) return consent(request, response);
  if (url.pathname === '/test/token') return response.end(await issue(url.searchParams));
  if (url.pathname !== '/test/rotate') return provider.callback()(request, response);
  provider = newProvider();
  response.end();
});
console.log(JSON.stringify({ issuer, sparePort }));
