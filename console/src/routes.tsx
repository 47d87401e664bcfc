import type { ComponentType } from 'react';
import type { RouteObject } from 'react-router';

import { Loading } from './components/States';
import { Crashed, NotFound } from './frame/Faults';
import { Frame } from './frame/Frame';
import FleetPage from './pages/fleet';

/** A page's code is fetched when it is first opened. One whose path ends in `*` has routes of its own. */
function page(path: string, load: () => Promise<{ default: ComponentType }>): RouteObject {
  return { path, lazy: async () => ({ Component: (await load()).default }) };
}

export const routes: RouteObject[] = [
  {
    element: <Frame />,
    hydrateFallbackElement: <Loading />,
    children: [
      {
        errorElement: <Crashed />,
        children: [
          { index: true, element: <FleetPage /> },
          page('applications/:name/:tab?', () => import('./pages/application')),
          page('applicationsets', () => import('./pages/sets/SetList')),
          page('applicationsets/:name/:tab?', () => import('./pages/sets')),
          page('create', () => import('./pages/wizard')),
          page('placements/*', () => import('./pages/placements')),
          page('clusters/*', () => import('./pages/clusters')),
          page('sites/*', () => import('./pages/sites')),
          page('approvals/*', () => import('./pages/approvals')),
          { path: '*', element: <NotFound /> },
        ],
      },
    ],
  },
];
