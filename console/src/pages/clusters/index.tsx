import './clusters.css';

import { Route, Routes } from 'react-router';

import { NotFound } from '../../frame/Faults';
import { ClusterList, SetList } from './ClusterList';
import { ClusterPage } from './ClusterPage';

export default function ClustersPage() {
  return (
    <Routes>
      <Route index element={<ClusterList />} />
      <Route path="-/sets" element={<SetList />} />
      <Route path=":name" element={<ClusterPage />} />
      <Route path="*" element={<NotFound />} />
    </Routes>
  );
}
